"""The Python API, called with few offers and with many: `api.py DATA`."""

import sys
import time
from itertools import islice
from pathlib import Path

from common import print_table, scratch_folder
from generator import Generator

from offermatch.services.api import Matcher

CALLS = {1: 200, 100: 30, 8_000: 1}  # by the offers in each


def main(data: Path, scratch: Path) -> None:
    offers, rows = Generator(data).offers(), []
    with Matcher(scratch) as matcher:
        matcher.match(islice(offers, 1_000))  # start-up is left out
        for size, calls in CALLS.items():
            batches, started = [list(islice(offers, size)) for _ in range(calls)], time.perf_counter()
            for batch in batches:
                matcher.match(batch)
            seconds = time.perf_counter() - started
            rows.append(
                {"new offers in a call": size, "ms a call": seconds / calls * 1e3, "a second": size * calls / seconds}
            )
    print_table(rows)


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder)
