"""Time the installed ``skal`` command as a user meets it, on tables of 100,000 rows.

    python examples/benchmarks/command_speed.py

"Next row" runs from an answer being typed to the next prompt: the write to disk, the refit and the
query.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

SKAL = str(Path(sys.executable).with_name("skal"))
ROWS, ANSWERS = 100_000, 30
rng = np.random.default_rng(0)


def tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    numbers = pd.DataFrame(rng.standard_normal((ROWS, 50)).round(4)).add_prefix("x")
    yield "50 numbers, 2 classes", numbers, (numbers.x0 + numbers.x1 > 0).to_numpy(int)
    y = rng.integers(5, size=ROWS)
    words = (rng.zipf(1.3, (ROWS, 20)) + (y[:, None] * (rng.random((ROWS, 20)) < 0.3))) % 30_000
    mixed = numbers.iloc[:, :8].assign(
        day=np.datetime64("2020-01-01") + rng.integers(1500, size=ROWS),
        kind=rng.choice(list("abcdef"), ROWS),
        city=[f"city{number}" for number in rng.integers(300, size=ROWS)],
        text=[" ".join(f"w{word}" for word in row) for row in words],
    )
    yield "8 numbers, a date, 2 categories, 20 words; 5 classes", mixed, y


def seconds(*arguments: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([SKAL, *arguments], check=True, capture_output=True, cwd=folder)
    return time.perf_counter() - start


def waits(path: Path, y: np.ndarray) -> np.ndarray:
    """Answer truthfully, and return the wait for each prompt."""
    command = [SKAL, "label", str(path), "--target", "label"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    times = [time.perf_counter()]
    with subprocess.Popen(command, bufsize=0, **pipes) as running:
        for _ in range(ANSWERS + 1):
            shown = b""
            while not shown.endswith(b"label> "):
                shown += running.stdout.read(4096) or sys.exit("skal label stopped")
            times.append(time.perf_counter())
            row = int(shown.rpartition(b"\nRow ")[2].split()[0])
            running.stdin.write(f"{y[row - 2]}\n".encode())
        running.stdin.close()
        running.stdout.read()
    return np.diff(times)


def main() -> None:
    print("| Table | Labels held | First row, s | Next row, ms | Slowest, ms | `query -n 20`, s |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, (title, frame, y) in enumerate(tables()):
            for held in (0, 1000):
                path = folder / f"{index}-{held}.csv"
                frame.assign(label=pd.Series(y[:held], dtype="Int64")).to_csv(path, index=False)
                query = seconds("query", str(path), "--target", "label", folder=folder)
                first, *rest = waits(path, y)
                later = f"{1000 * np.median(rest):.0f} | {1000 * max(rest):.0f}"
                print(f"| {title} | {held:,} | {first:.1f} | {later} | {query:.1f} |", flush=True)
        print(f"\nskal --help: {min(seconds('--help', folder=folder) for _ in range(5)):.3f} s")
        print(f"skal compare: {seconds('compare', folder=folder):.0f} s")


if __name__ == "__main__":
    main()
