"""Models small enough to build in a test, and rows for them to read."""

import json

import numpy as np
import pytest
from PIL import Image

# Only the model knows that a topic's words belong together.
TOPICS = {
    name: [f"{'xyz'[n % 3]}{31 * (3 * n + at) % 997}" for n in range(300)]
    for at, name in enumerate(["money", "post", "login"])
}
FILLER = ["please", "help", "with", "my", "the", "today"]
WIDTH = 32


def build_text_model(folder, seed=0):
    """An ONNX table of word vectors, quantised by the range of each batch as real ones are."""
    onnx, tokenizers = pytest.importorskip("onnx"), pytest.importorskip("tokenizers")
    pytest.importorskip("onnxruntime")
    words = ["[PAD]", "[UNK]", "[CLS]", *FILLER, *(w for topic in TOPICS.values() for w in topic)]
    vocabulary = {word: at for at, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    template = tokenizers.processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 2)])
    tokenizer.post_processor = template
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(len(words), WIDTH)).astype(np.float32) / 4
    for topic in TOPICS.values():
        table[[vocabulary[word] for word in topic]] += rng.normal(size=WIDTH)
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 14]>
        tiny (int64[B, T] input_ids, int64[B, T] attention_mask) => (float[B, T, {WIDTH}] states) {{
            exact = Gather(table, input_ids)
            rounded, scale, zero = DynamicQuantizeLinear(exact)
            states = DequantizeLinear(rounded, scale, zero)
        }}""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(graph, folder / "onnx/model_quantized.onnx")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text("{}")
    return folder


def build_image_model(folder):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Dinov2Config(image_size=28, initializer_range=0.2, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.Dinov2Model(config).save_pretrained(folder)
    settings = {"size": {"height": 28, "width": 28}, "image_mean": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def messages(count, seed=0):
    """Return texts with one word of their topic, and the topics."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(TOPICS), count)
    texts = [" ".join([*rng.choice(FILLER, 5), rng.choice(TOPICS[label])]) for label in labels]
    return texts, labels


def pictures(count, seed=0):
    """Return ``(count, 20, 20, 3)`` noisy pictures, and the colour that each leans to."""
    rng = np.random.default_rng(seed)
    colours = rng.integers(3, size=count)
    pixels = rng.integers(100, size=(count, 20, 20, 3)) + 150 * np.eye(3)[colours, None, None]
    return pixels.astype(np.uint8), np.array(["red", "green", "blue"])[colours]


def save_pictures(folder, count, seed=0):
    pixels, labels = pictures(count, seed)
    folder.mkdir(exist_ok=True)
    paths = [str(folder / f"{at}.png") for at in range(count)]
    for path, one in zip(paths, pixels, strict=True):
        Image.fromarray(one).save(path)
    return paths, labels
