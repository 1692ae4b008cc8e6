"""Measure the time and peak memory of ``skal`` on very large tables. It needs Linux or macOS.

python examples/benchmarks/table_limits.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, CLASSES = 1_000_000, 431


def measure(title: str, path: Path, *options: str) -> None:
    command = [sys.executable, "-m", "skal", "label", str(path), "--target", "label", "-n", "0"]
    start = time.perf_counter()
    running = subprocess.Popen(
        [*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(running.pid, 0)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    outcome = "refused" if status else "done"
    print(
        f"| {title} | {outcome} | {time.perf_counter() - start:.1f} | {gigabytes:.2f} |", flush=True
    )


def main() -> None:
    print("| Table | Outcome | Seconds | Peak memory, GB |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, cell in ("numbers", "0.123456"), ("quoted cells", '"a, b"'):
            with path.open("w") as file:
                file.write(",".join(f"x{n}" for n in range(60)) + "\n")
                file.writelines([",".join([cell] * 60) + "\n"] * ROWS)
            measure(f"60 million {title}", path)
        with path.open("w") as file:
            file.write("a,b,label\n")
            for n in range(ROWS):
                label = f"class {n % CLASSES}" * (n < 2 * CLASSES)
                file.write(f"{n % CLASSES},{n * 7919 % 1009},{label}\n")
        export = "--export", str(path.with_name("out.csv"))
        measure(f"{ROWS:,} rows and {CLASSES} classes, exported", path, *export)


if __name__ == "__main__":
    main()
