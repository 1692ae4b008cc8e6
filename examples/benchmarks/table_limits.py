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


def measure(title: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "skal", *map(str, arguments)]
    start = time.perf_counter()
    running = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(running.pid, 0)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    outcome = "refused" if status else "done"
    print(
        f"| {title} | {outcome} | {time.perf_counter() - start:.1f} | {gigabytes:.2f} |", flush=True
    )


def write_mixed(path: Path, rows: int) -> None:
    """Write eight numbers, a date and two categories. The first 200 rows have one of 5 classes."""
    with path.open("w") as file:
        file.write("a,b,c,d,e,f,g,h,day,kind,city,label\n")
        for n in range(rows):
            numbers = ",".join(f"{n * step % 1009 / 100}" for step in (3, 5, 7, 11, 13, 17, 19, 23))
            label = f"class {n * 3 % 1009 // 202}" * (n < 200)
            file.write(
                f"{numbers},2024-0{n % 9 + 1}-1{n % 7},{'abcdef'[n % 6]},c{n % 300},{label}\n"
            )


def main() -> None:
    print("| Command | Outcome | Seconds | Peak memory, GB |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path, out, model = (Path(folder, name) for name in ("table.csv", "out.csv", "model"))
        label = "label", path, "--target", "label", "-n", "0"
        write_mixed(path, ROWS // 10)
        measure("`label --save-model`, 100,000 rows", *label, "--save-model", model)
        for rows in ROWS // 10, ROWS:
            write_mixed(path, rows)
            predict = "predict", path, "--model", model, "--export", out, "--overwrite"
            measure(f"`predict`, {rows:,} rows of 11 columns", *predict)
        for title, cell in ("numbers", "0.123456"), ("quoted cells", '"a, b"'):
            with path.open("w") as file:
                file.write(",".join(f"x{n}" for n in range(60)) + "\n")
                file.writelines([",".join([cell] * 60) + "\n"] * ROWS)
            measure(f"`label`, 60 million {title}", *label)
        with path.open("w") as file:
            file.write("a,b,label\n")
            for n in range(ROWS):
                name = f"class {n % CLASSES}" * (n < 2 * CLASSES)
                file.write(f"{n % CLASSES},{n * 7919 % 1009},{name}\n")
        title = f"`label --export`, {ROWS:,} rows and {CLASSES} classes"
        measure(title, *label, "--export", out, "--overwrite")


if __name__ == "__main__":
    main()
