"""The Python API, called with few offers and with many: `api.py DATA`."""

import sys
import time
from itertools import chain, islice
from pathlib import Path

from common import offermatch, print_table, scratch_folder
from generator import Generator, write_feed

from offermatch.services.api import Matcher

CALLS = {1: 200, 100: 30, 8_000: 1}  # by the offers in each


def main(data: Path, scratch: Path) -> None:
    offers, rows = Generator(data).offers(), []
    with Matcher(scratch / "api") as matcher:
        matcher.match(stored := list(islice(offers, 1_000)))  # start-up is left out
        for size, calls in CALLS.items():
            batches, started = [list(islice(offers, size)) for _ in range(calls)], time.perf_counter()
            for batch in batches:
                matcher.match(batch)
            seconds = time.perf_counter() - started
            stored += chain(*batches)
            rows.append(
                {"new offers in a call": size, "ms a call": seconds / calls * 1e3, "a second": size * calls / seconds}
            )
    # The last call's offers, on the same catalog. The API writes its result files only when it is closed.
    for name, some in (("stored", stored[:-size]), ("last", stored[-size:])):
        summary = offermatch("match", write_feed(some, scratch / name), "--out", scratch / "match", "--json").json()
    rows[-1]["times `match`"] = (summary["seconds"] - summary["writing_seconds"]) / seconds
    print_table(rows)


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder)
