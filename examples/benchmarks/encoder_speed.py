"""Time `TextEncoder` beside sentence-transformers, from its cache, and on large tables.

    python examples/benchmarks/encoder_speed.py SHORT.csv LONGER.csv [--only peer cache command]

Each file has the columns ``text`` and ``label``. Larger tables repeat the short texts, with a
number on each to tell them apart. Every timing starts from an empty cache of vectors.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skal import TextEncoder
from skal.encoding.pretrained.hub import MINILM, find_model

READING_TIME, ANSWERS = 1.0, 30
READ = "import sys, time, pandas, skal; texts = pandas.read_csv(sys.argv[1]).text\n"
START = f"""{READ}encoder, start = skal.TextEncoder(verbose=False), time.perf_counter()
encoder.transform(texts)
print(time.perf_counter() - start)"""
PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)"
USES = {
    "TextEncoder.transform": "vectors = skal.TextEncoder(sys.argv[2]).transform(texts)",
    "query, teach and predict": """
learner = skal.ActiveLearner(skal.FewLabelClassifier(sys.argv[2]))
learner.teach(learner.query(texts, 20)[1], [0, 1] * 10).predict(texts)""",
}


def empty_cache() -> None:
    shutil.rmtree(os.environ["SKAL_CACHE"], ignore_errors=True)


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def python(code: str, *arguments: Any) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def enlarged(table: pd.DataFrame, n_rows: int, folder: Path) -> Path:
    texts = [f"{text} {row}" for row, text in enumerate(np.resize(table.text, n_rows))]
    pd.DataFrame({"text": texts}).to_csv(path := folder / f"{n_rows}.csv", index=False)
    return path


def peer(tables: list[pd.DataFrame], folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode
    ours = TextEncoder(verbose=False).transform
    for table, count in zip(tables, (1500, 400), strict=True):
        texts, times = table.text.drop_duplicates()[:count].tolist(), []
        cosine = np.mean(np.sum(ours(texts[:64]) * theirs(texts[:64]), axis=1))
        for _ in range(3):
            empty_cache()
            times.append([seconds(ours, texts), seconds(theirs, texts)])
        rates, words = len(texts) / np.median(times, axis=0), table.text.str.split().str.len()
        print(
            f"{words.mean():.0f} words: {rates[0]:.0f} texts a second against {rates[1]:.0f}, "
            f"{rates[0] / rates[1]:.1f}x; cosine {cosine:.3f}"
        )


def cache(tables: list[pd.DataFrame], folder: Path) -> None:
    empty_cache()
    path, times = enlarged(tables[0], 30_000, folder), []
    for _ in range(2):
        start = time.perf_counter()
        times.append((float(python(START, path)), time.perf_counter() - start))
    for name, first, second in zip(("transform", "with imports"), *times, strict=True):
        print(f"30,000 texts, {name}: {first:.1f} s, then {second:.2f} s, {first / second:.0f}x")


def command(tables: list[pd.DataFrame], folder: Path) -> None:
    """Answer ``skal label`` truthfully, taking a second to read each row."""
    for table in tables:
        empty_cache()
        path, waits = enlarged(table, 100_000, Path(tempfile.mkdtemp(dir=folder))), []
        line = [sys.executable, "-m", "skal", "label", str(path), "--target", "label"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(line, bufsize=0, **pipes) as running:
            for _ in range(ANSWERS + 1):
                shown, start = b"", time.perf_counter()
                while not shown.endswith(b"label> "):
                    shown += running.stdout.read(4096) or sys.exit("skal label stopped")
                waits.append(time.perf_counter() - start)
                time.sleep(READING_TIME)
                row = int(shown.rpartition(b"\nRow ")[2].split()[0]) - 2
                running.stdin.write(f"={table.label[row % len(table)]}\n".encode())
            running.terminate()
        print(
            f"100,000 texts of {table.text.str.split().str.len().mean():.0f} words: first row "
            f"{waits[0]:.1f} s, next {np.median(waits[1:]):.3f} s, slowest {max(waits[1:]):.3f} s"
        )


def memory(tables: list[pd.DataFrame], folder: Path) -> None:
    """Cut MiniLM off before its first layer, which keeps its width and saves most of an hour."""
    from onnx.utils import extract_model

    model, cut = find_model(MINILM), folder / "model"
    shutil.copytree(model.folder, cut)
    weights, states = str(cut / model.files[-1]), "/embeddings/LayerNorm/Add_1_output_0"
    whole = str((model.folder / model.files[-1]).resolve())
    extract_model(whole, weights, ["input_ids", "token_type_ids"], [states])
    path = enlarged(tables[0], 1_000_000, folder)
    empty_cache()
    for name, code in USES.items():
        peak = float(python(f"{READ}{code}\n{PEAK}", path, cut))
        print(f"1,000,000 texts, {name}: {peak * 1.024:.2f} GB at the peak")


def main() -> None:
    parts = {part.__name__: part for part in (peer, cache, command, memory)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs=2)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKAL_CACHE"] = f"{folder}/cache"
        for name in args.only:
            parts[name]([pd.read_csv(file) for file in args.files], Path(folder))


if __name__ == "__main__":
    main()
