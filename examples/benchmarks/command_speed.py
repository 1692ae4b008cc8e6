"""Time the ``skal`` command as a user meets it, on tables of 100,000 rows. It needs Linux or macOS.

    python examples/benchmarks/command_speed.py [--encoder words]

"Next row" runs from an answer to the next row's arrival: in a pseudo-terminal, and from the page's
server. Answers come at once, so no work is hidden in the time that a person takes to read.
"""

import argparse
import json
import os
import pty
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

SKAL = [sys.executable, "-m", "skal"]
ROWS, ANSWERS = 100_000, 40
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
    yield "50 numbers; a number", numbers, numbers.iloc[:, :4].sum(axis=1).round(2).to_numpy()
    marks = numbers.iloc[:, :20].to_numpy() > 1
    tags = [", ".join(f"tag{at}" for at in np.flatnonzero(row)) or "(none)" for row in marks]
    yield "50 numbers; 20 tags", numbers, np.array(tags)


def in_terminal(command: list[str], y: np.ndarray) -> np.ndarray:
    """Answer truthfully, and return the wait for each prompt."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.DEVNULL}
    times = [time.perf_counter()]
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams) as running:
        os.close(theirs)
        for _ in range(ANSWERS + 1):
            shown = b""
            while not (found := re.search(rb"Row (\d+).*label>", shown, re.DOTALL)):
                shown += (new := os.read(ours, 65536))
                os.write(ours, b"\x1b[20;1R" * new.count(b"\x1b[6n"))  # where the cursor is
            times.append(time.perf_counter())
            os.write(ours, f"={y[int(found[1]) - 2]}\r".encode())
        running.kill()
    os.close(ours)
    return np.diff(times)


def on_page(command: list[str], y: np.ndarray) -> np.ndarray:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    times, message = [time.perf_counter()], {"action": "next"}
    with subprocess.Popen([*command, "--web"], text=True, **pipes) as running:
        address = running.stdout.readline().split()[-1]
        for _ in range(ANSWERS + 1):
            body, headers = json.dumps(message).encode(), {"Content-Type": "application/json"}
            with direct.open(urllib.request.Request(f"{address}api", body, headers)) as reply:
                position = json.load(reply)["row"]["position"]
            times.append(time.perf_counter())
            message = {"action": "answer", "position": position, "label": str(y[position])}
            message["new"] = True  # as the page says, once a person has confirmed a near miss
        running.kill()
    return np.diff(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="words")
    encoder = parser.parse_args().encoder
    print("| Table | Labels held | Front end | First row, s | Next row, ms | Slowest, ms |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        command = [*SKAL, "label", str(path), "--target", "label", "--encoder", encoder]
        for title, frame, y in tables():
            for held in (0, 1000):
                frame.assign(label=pd.Series(y[:held], dtype=object)).to_csv(path, index=False)
                kind = {"f": "numbers", "U": "tags"}.get(y.dtype.kind, "classes")
                for name, waits in ("Terminal", in_terminal), ("Page", on_page):
                    answers = Path(folder, f"{title} {held} {name}")
                    first, *rest = waits([*command, "--answers", str(answers), "--kind", kind], y)
                    later = f"{1000 * np.median(rest):.0f} | {1000 * max(rest):.0f}"
                    print(f"| {title} | {held:,} | {name} | {first:.1f} | {later} |", flush=True)


if __name__ == "__main__":
    main()
