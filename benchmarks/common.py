"""What the benchmarks share: the test streams, running a command, and printing a table."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

TOOLS = Path(__file__).parent.parent / "tools"
OFFERMATCH = Path(sys.executable).with_name("offermatch")


@dataclass
class Run:
    output: str
    cpu_seconds: float
    peak_megabytes: float
    seconds: float

    def json(self) -> dict:
        return json.loads(self.output.splitlines()[-1])


def megabytes(pid: int) -> float:
    """Resident now, with the processes that it has started."""
    try:
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))) / 2**20
    except psutil.Error:
        return 0


def run(*command: object) -> Run:
    peak, ended, started = 0.0, threading.Event(), time.perf_counter()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.25):
            peak = max(peak, megabytes(process.pid))

    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        threading.Thread(target=watch, daemon=True).start()
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        ended.set()
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds = time.perf_counter() - started
    return Run(output, usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss / 1024), seconds)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Beside the checkout: the system's temporary folder may be in memory, and make commits free."""
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as folder:
        yield Path(folder)


def offermatch(*arguments: object) -> Run:
    return run(OFFERMATCH, *arguments)


class Stream:
    def __init__(self, data: Path, name: str, split: str = "test") -> None:
        self.offers = data / "streams" / name / f"{split}.offers.jsonl.gz"
        self.labels = data / "streams" / name / f"{split}.labels.csv"
        if not self.offers.exists():
            sys.exit(f"There is no {self.offers}. Set DATA to the folder that docs/model.md describes.")

    def score(self, assignments: Path) -> dict[str, float]:
        return run(sys.executable, TOOLS / "score.py", self.labels, assignments).json()


def print_table(rows: list[dict]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([_cell(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(len(line[at]) for line in lines) for at in range(len(names))]
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |")
    print(flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value < 10 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
