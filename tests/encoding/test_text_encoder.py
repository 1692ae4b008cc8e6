import json
import pickle
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tiny_models import TOPICS, WIDTH, build_text_model, messages

from skal.encoding.pretrained import ImageEncoder, ModelError, TextEncoder
from skal.encoding.pretrained.hub import MINILM, PINNED

TEXTS, LABELS = messages(300)


def test_it_is_a_transformer_that_knows_words_which_no_label_had(text_model):
    frame = pd.DataFrame({"text": TEXTS})
    columns = make_column_transformer((TextEncoder(text_model), "text"))
    model = make_pipeline(columns.set_output(transform="pandas"), LogisticRegression(C=100))
    model = pickle.loads(pickle.dumps(model.fit(frame[:15], LABELS[:15])))
    assert model.score(frame[15:], LABELS[15:]) > 0.95
    assert model[0].transform(frame).shape == (300, WIDTH)


def test_any_column_gives_the_same_vectors_and_blanks_get_zeros(text_model):
    encoder, cells = TextEncoder(text_model), [None, "help", np.nan, "my x0"]
    expected = encoder.transform(["", "help", "", "my x0"])
    assert expected.any(axis=1).tolist() == [False, True, False, True]
    column = pd.Series(cells)
    for X in cells, column, column.to_frame(), pl.Series([None, "help", None, "my x0"]):
        np.testing.assert_array_equal(encoder.transform(X), expected)
    assert encoder.transform([]).shape == (0, WIDTH)
    with pytest.raises(ValueError, match="one column of texts, and X has 2"):
        encoder.transform([["a", "b"]])
    with pytest.raises(TypeError, match="not str"):
        encoder.transform("one text")


@given(st.lists(st.text(st.characters(exclude_categories=())) | st.sampled_from(TEXTS), min_size=1))
def test_any_text_gets_a_vector_of_unit_length(text_model, texts):
    vectors = TextEncoder(text_model).transform(texts)
    lengths = [float(bool(text.strip())) for text in texts]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), lengths, atol=2e-3)


def test_a_vector_does_not_depend_on_the_other_texts(text_model, monkeypatch, tmp_path):
    together = TextEncoder(text_model).transform(TEXTS)
    monkeypatch.setenv("SKAL_CACHE", str(tmp_path / "another"))
    alone = [TextEncoder(text_model).transform([text])[0] for text in TEXTS[:10]]
    np.testing.assert_array_equal(together[:10], alone)


@pytest.mark.parametrize("n_words", [200, 20_000])
def test_the_end_of_a_long_text_counts(text_model, n_words):
    money, post = (" ".join(TOPICS[name][:127]) for name in ("money", "post"))
    texts = ["help " * n_words + money, money, post]
    long, near, far = TextEncoder(text_model).transform(texts)
    assert long @ near > long @ far + 0.2


def test_each_text_is_embedded_once_and_in_order_of_length(text_model, embedded, tmp_path):
    first = TextEncoder(text_model).transform(TEXTS + TEXTS)
    copied = shutil.copytree(text_model, tmp_path / "copy")
    np.testing.assert_array_equal(TextEncoder(copied).transform(TEXTS[::-1]), first[:299:-1])
    assert sorted(embedded) == sorted(set(TEXTS))
    assert embedded == sorted(embedded, key=len)


def test_a_changed_model_has_its_own_cache_and_is_refused_where_it_was_pinned(tmp_path):
    encoder = TextEncoder(build_text_model(tmp_path / "model"))
    before, pinned = encoder.transform(TEXTS[:3]), encoder.pinned()
    build_text_model(tmp_path / "model", seed=1)
    assert not np.allclose(encoder.transform(TEXTS[:3]), before, atol=0.1)
    with pytest.raises(ModelError, match="has changed"):
        pinned.transform(TEXTS[:3])


def test_the_cache_is_private_and_holds_no_text(text_model, tmp_path):
    TextEncoder(text_model).transform(TEXTS)
    (file,) = (tmp_path / "cache").iterdir()
    assert b"please" not in file.read_bytes()
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("fault", ["damaged", "not a folder"])
def test_a_cache_that_fails_is_named_and_changes_no_result(
    text_model, tmp_path, monkeypatch, caplog, fault
):
    expected = TextEncoder(text_model).transform(TEXTS)
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(b"damage" * 1000)
    if fault == "not a folder":
        monkeypatch.setenv("SKAL_CACHE", str(file))
    np.testing.assert_array_equal(TextEncoder(text_model).transform(TEXTS), expected)
    assert caplog.text.count(f"The cache {file}") == 1


KILLED_AFTER_TWO_BATCHES = """
import json, os, sys
from skal.encoding.pretrained import TextEncoder
batches, embed = [], TextEncoder._embed
def dying(self, model, inputs):
    batches.extend([1] * (len(inputs) > 1))
    return os._exit(9) if len(batches) > 2 else embed(self, model, inputs)
TextEncoder._embed = dying
TextEncoder(sys.argv[1]).transform(json.loads(sys.argv[2]))
"""


def test_two_runs_share_the_cache_and_what_they_did_survives_their_death(text_model, embedded):
    halves = [list(dict.fromkeys(messages(400, seed)[0])) for seed in (1, 2)]
    command = [sys.executable, "-c", KILLED_AFTER_TWO_BATCHES, text_model]
    runs = [subprocess.Popen([*command, json.dumps(h)], stderr=subprocess.PIPE) for h in halves]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 9)] * 2
    texts = halves[0] + halves[1]
    TextEncoder(text_model).transform(texts)
    assert len(embedded) == len(set(texts)) - 4 * TextEncoder._batch


def test_a_dask_cluster_shares_the_batches(text_model, monkeypatch, tmp_path, embedded):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "n_workers": 2, "dashboard_address": None}
    with distributed.Client(**options) as client, joblib.parallel_config(backend="dask"):
        shared = TextEncoder(text_model, n_jobs=-1).transform(TEXTS)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 1
    monkeypatch.setenv("SKAL_CACHE", str(tmp_path / "another"))
    np.testing.assert_array_equal(shared, TextEncoder(text_model).transform(TEXTS))


def test_the_default_is_pinned_and_downloads_once_with_no_code(hub, restart, caplog):
    TextEncoder().fit_transform(TEXTS)
    files = "listing", "config.json", "tokenizer.json", "onnx/model_quantized.onnx"
    assert hub.requests == [(file, PINNED[MINILM]) for file in files]
    assert f"Downloading the model {MINILM}" in caplog.text
    restart()
    TextEncoder().transform(["new text"])
    assert len(hub.requests) == len(files)


def test_a_download_that_was_cut_short_goes_on(hub):
    hub.fails_on = "onnx"
    with pytest.raises(ModelError, match=r"'some/model' .* could not be fetched .*unreachable"):
        TextEncoder("some/model").fit()
    hub.fails_on = None
    assert TextEncoder("some/model").pinned().revision == PINNED[MINILM]


def test_a_model_that_cannot_be_used_is_named(text_model, tmp_path, uninstall):
    broken = shutil.copytree(text_model, tmp_path / "broken")
    (broken / "onnx/model_quantized.onnx").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="broken' cannot be run"):
        TextEncoder(broken).transform(TEXTS)
    (broken / "onnx/model_quantized.onnx").rename(broken / "pytorch_model.bin")
    with pytest.raises(ModelError, match="no model that skal can run"):
        TextEncoder(broken).fit()
    with pytest.raises(ModelError, match="not one for pictures"):
        ImageEncoder(text_model).fit()
    uninstall("onnxruntime")
    with pytest.raises(ImportError, match=r"onnxruntime.*\.\[text\]"):
        TextEncoder(text_model).fit()


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_model_with_no_onnx_file_runs_in_torch_and_its_code_does_not(tmp_path, reads_first):
    from transformers import BertConfig, BertModel, BertTokenizerFast

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    (tmp_path / "own.py").write_text("raise SystemExit('the code ran')")
    (tmp_path / "1_Pooling").mkdir()
    pooling = json.dumps({"pooling_mode_cls_token": reads_first})
    (tmp_path / "1_Pooling/config.json").write_text(pooling)
    tokenizer = BertTokenizerFast.from_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "max_position_embeddings": 20}
    config = BertConfig(vocab_size=7, num_attention_heads=2, intermediate_size=8, **sizes)
    config.auto_map = {"AutoModel": "own.Model"}
    model = BertModel(config).eval().requires_grad_(False)
    model.save_pretrained(tmp_path)

    states = model(**tokenizer("a b", return_tensors="pt")).last_hidden_state[0].numpy()
    expected = states[0] if reads_first else states.mean(axis=0)

    vectors = TextEncoder(tmp_path).transform(["b " * 100, "a b"])
    np.testing.assert_allclose(vectors[1], expected / np.linalg.norm(expected), atol=1e-3)
