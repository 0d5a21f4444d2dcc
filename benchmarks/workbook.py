"""The time and memory of a retailer's workbook: `workbook.py DATA [ITEMS]`."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from common import offermatch, print_table, scratch_folder
from generator import Generator, write_feed

RIVALS = 3
UNSOLD = 10  # the retailer lacks one product in so many
REPRICED = 0.1  # of the offers, on the second day


def market(data: Path, items: int) -> Iterator[dict]:
    """A product's first offer is the retailer's, and its next ones are the rivals'."""
    listed: dict[str, int] = {}
    for offer in Generator(data).offers():
        place = listed.setdefault(offer["label"], int(len(listed) % UNSOLD == 0))
        listed[offer["label"]] += 1
        if place <= RIVALS:
            shop = f"rival-{place}" if place else "mine"
            offer_id = f"{offer['shop']}-{offer['offer_id']}"
            yield offer | {"shop": shop, "offer_id": offer_id, "url": f"https://{shop}.example/products/{offer_id}"}
        if not (items := items - (place == 0)):
            return


def write_days(data: Path, items: int, folder: Path) -> tuple[Path, Path]:
    chance = random.Random(0)
    changed = (each for each in market(data, items) if chance.random() < REPRICED)
    repriced = (each | {"price": round(each["price"] * chance.uniform(0.85, 1.1), 2)} for each in changed)
    return write_feed(market(data, items), folder / "first.jsonl"), write_feed(repriced, folder / "second.jsonl")


def main(data: Path, items: int = 100_000) -> None:
    with scratch_folder() as folder:
        first, second = write_days(data, items, folder)
        offers = offermatch("match", first, "--out", folder, "--reference", "mine", "--json").json()["messages"]
        offermatch("match", second, "--out", folder)
        done = offermatch("match", "--out", folder, "--reference", "mine", "--json")
        print(json.dumps(done.json()["comparison"] | done.json()["position"]))
        size = (folder / "comparison.xlsx").stat().st_size / 10**6
        spent = {"seconds": done.seconds, "CPU seconds": done.cpu_seconds, "peak MB": done.peak_megabytes}
        print_table([{"items": items, "offers": offers, **spent, "workbook MB": size}])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
