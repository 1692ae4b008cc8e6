"""`TextEncoder`: a vector for the meaning of each text."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from skal._arrays import Floats
from skal.encoding.pretrained import runtimes
from skal.encoding.pretrained.base import PretrainedEncoder
from skal.encoding.pretrained.hub import CONFIG, MINILM, POOLING, Model
from skal.encoding.vectoriser import as_texts
from skal.inputs.rows import cells

WINDOW = 128  # tokens, the length that most sentence models are trained at
MAX_WINDOWS = 8
Window = list[int]


class TextEncoder(PretrainedEncoder):
    """Turns texts into vectors with a pretrained model. Needs the ``text`` extra.

    It takes a list, a series or one column. Each distinct text is embedded once and cached on
    disk, and its vector does not depend on the other texts. A long text gets the mean of up to 8
    windows of 128 tokens, spread from its start to its end. A blank gets zeros.

    Parameters
    ----------
    model : str or path, optional
        A name on the Hugging Face hub, which is downloaded once, or a folder. The default is
        ``Xenova/all-MiniLM-L6-v2``, for English. One with no ONNX file needs the ``vectors`` extra.
    revision : str, optional
        A commit or tag on the hub. The default model's is pinned. `pinned` gives a folder one too.
    n_jobs : int, optional
        Sends batches to joblib's workers, such as a Dask cluster's. One machine's cores are used
        without it.
    verbose : bool
        Show a progress bar after two seconds.

    Examples
    --------
    >>> from skal import TextEncoder
    >>> TextEncoder().fit_transform(["My card is lost", "Refund me"]).shape  # doctest: +SKIP
    (2, 384)
    """

    default_model, reads, _batch, _recipe = MINILM, "texts", 128, 1
    _example = "a"

    def unfamiliarity(self, X: Any) -> float:
        """Return the share of tokens that are unknown, or only continue a word.

        For the default model it is under 0.1 on everyday English, and over 0.4 on other languages.
        """
        model, strange, total = self._find(), 0, 0
        with runtimes.named_errors(model.name):
            tokenizer = _tokenizer(model)
        unknown = getattr(tokenizer.model, "unk_token", None)
        for text in self._items(self._rows(X)):
            pieces = tokenizer.encode(_valid(text[:500]), add_special_tokens=False)
            strange += sum(a == b for a, b in pairwise(pieces.word_ids))
            strange += pieces.tokens.count(unknown)
            total += len(pieces)
        return strange / max(total, 1)

    def _items(self, rows: Any) -> list[str]:
        return as_texts(cells(rows)[:, 0])

    def _key(self, item: str) -> bytes:
        return hashlib.sha256(item.encode(errors="replace")).digest()[:16] if item.strip() else b""

    def _length(self, item: str) -> int:
        return len(item)

    def _embed(self, model: Model, inputs: list[str]) -> Floats:
        tokenizer, network = _tokenizer(model), _network(model)
        texts = [_windows(tokenizer, text) for text in inputs]
        windows = [window for text in texts for window in text]
        reads_first = model.settings(POOLING).get("pooling_mode_cls_token")
        sums = [
            len(states) * states[0] if reads_first else states.sum(axis=0)
            for states in network(windows)
        ]
        return np.add.reduceat(np.array(sums), np.cumsum([0, *map(len, texts[:-1])]))


def _windows(tokenizer: Any, text: str) -> list[Window]:
    first = tokenizer.encode(_valid(text))
    if not (rest := first.overflowing):
        return [first.ids or [0]]
    chosen = np.linspace(0, len(rest), min(len(rest) + 1, MAX_WINDOWS)).round().astype(int)
    return [[first, *rest][at].ids for at in chosen]


def _valid(text: str) -> str:
    """Replace half characters, which JSON can hold and the tokenizer refuses."""
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=2)
def _tokenizer(model: Model) -> Any:
    from tokenizers import Tokenizer

    if "tokenizer.json" in model.files:
        tokenizer = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    else:
        tokenizer = runtimes.load_tokenizer(model.folder).backend_tokenizer
    longest = model.settings("tokenizer_config.json").get("model_max_length") or WINDOW
    positions = model.settings(CONFIG).get("max_position_embeddings") or WINDOW + 2
    tokenizer.no_padding()
    tokenizer.enable_truncation(int(min(WINDOW, longest, positions - 2)))  # RoBERTa skips two
    return tokenizer


@lru_cache(maxsize=2)
def _network(model: Model) -> _Onnx | _Torch:
    return _Onnx(model) if model.files[-1].endswith(".onnx") else _Torch(model)


class _Onnx:
    """Runs each window alone: a quantised model rounds by the range of all that is in a batch."""

    def __init__(self, model: Model) -> None:
        self._session = runtimes.load_onnx(model.folder / model.files[-1])
        self._inputs = [one.name for one in self._session.get_inputs()]

    def __call__(self, windows: Sequence[Window]) -> list[Floats]:
        """Return the ``(tokens, numbers)`` states of each window."""
        with ThreadPoolExecutor(runtimes.count_threads()) as threads:
            return list(threads.map(self._run, windows))

    def _run(self, window: Window) -> Floats:
        ids = np.array([window], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return np.broadcast_to(states, (len(window), states.shape[-1]))  # some come pooled


class _Torch:
    BATCH = 32

    def __init__(self, model: Model) -> None:
        network = runtimes.load_network(model.folder)
        self._padding = getattr(network.config, "pad_token_id", None) or 0
        self._network = network.get_encoder() if network.config.is_encoder_decoder else network

    def __call__(self, windows: Sequence[Window]) -> list[Floats]:
        """Return the ``(tokens, numbers)`` states of each window."""
        import torch

        order = sorted(range(len(windows)), key=lambda at: len(windows[at]))
        found: dict[int, Floats] = {}
        for start in range(0, len(order), self.BATCH):
            batch = order[start : start + self.BATCH]
            lengths = np.array([len(windows[at]) for at in batch])
            mask = np.arange(lengths.max()) < lengths[:, None]
            ids = np.full(mask.shape, self._padding, np.int64)
            ids[mask] = np.concatenate([windows[at] for at in batch])
            inputs = {"input_ids": torch.tensor(ids), "attention_mask": torch.tensor(mask).long()}
            states = self._network(**inputs).last_hidden_state.numpy()
            found |= {at: one[:n] for at, one, n in zip(batch, states, lengths, strict=True)}
        return [found[at] for at in range(len(windows))]
