"""Memory while a catalog is updated without end, through the Python API: `memory.py DATA [MINUTES]`."""

import os
import random
import sys
import time
from itertools import islice
from pathlib import Path

from common import megabytes, print_table, scratch_folder
from generator import Generator

from offermatch.services.api import Matcher

STORED, BATCH, READINGS = 20_000, 500, 6
PAUSE = 0.4  # seconds between batches


def main(data: Path, minutes: float, scratch: Path) -> None:
    generator, chance = Generator(data), random.Random(0)
    offers = list(islice(generator.offers(), STORED))
    # Of the messages, a third change a price, and one in twenty sells another item under the same id.
    others, rows, count = generator.offers(2), [], 0
    with Matcher(scratch) as matcher:
        matcher.match(offers)
        started = time.monotonic()
        for reading in range(READINGS + 1):
            while time.monotonic() - started < 60 * minutes * reading / READINGS:
                for at in (places := chance.sample(range(STORED), BATCH)):
                    if (kind := chance.random()) < 0.05:
                        offers[at] = next(others) | {name: offers[at][name] for name in ("shop", "offer_id")}
                    elif kind < 0.38:
                        offers[at] = offers[at] | {"price": round(offers[at]["price"] * chance.uniform(0.98, 1.02), 2)}
                matcher.match(offers[at] for at in places)
                count += BATCH
                time.sleep(PAUSE)
            rows.append(
                {
                    "minute": round(minutes * reading / READINGS),
                    "messages": count,
                    "MB": round(megabytes(os.getpid())),
                }
            )
    print_table(rows)


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 30, folder)
