"""What the benchmarks share: the test streams, running a command, and printing a table."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).parent.parent / "tools"
OFFERMATCH = Path(sys.executable).with_name("offermatch")


@dataclass
class Run:
    output: str
    cpu_seconds: float
    peak_megabytes: float

    def json(self) -> dict:
        return json.loads(self.output.splitlines()[-1])


def run(*command: object) -> Run:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Run(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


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
