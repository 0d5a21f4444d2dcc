"""How `match` scales with its input, and with the size of one product: `scale.py DATA`."""

import gzip
import json
import shutil
import sys
from pathlib import Path

from common import Stream, offermatch, print_table, scratch_folder

LARGE, SMALL, PROBES = 50_000, 50, 4_000


def match(offers: list[dict], out: Path) -> float:
    """CPU seconds, less those of starting."""
    feed, nothing = out.with_suffix(".jsonl"), out.with_suffix(".empty")
    feed.write_text("".join(json.dumps(offer) + "\n" for offer in offers))
    nothing.write_text(json.dumps({"shop": "idle", "offer_id": "1", "deleted": True}))
    idle = offermatch("match", nothing, "--out", out).cpu_seconds
    return offermatch("match", feed, "--out", out).cpu_seconds - idle


def drills(numbers: range, products: int, **fields: object) -> list[dict]:
    return [
        {
            "shop": f"shop-{n}",
            "offer_id": "1",
            "title": f"Brandwerk DX{7919 * (n % products) % 90_000 + 10_000} cordless drill",
            "price": 100 + n % 9,
        }
        | fields
        for n in numbers
    ]


def main(data: Path, scratch: Path) -> None:
    with gzip.open(Stream(data, "israel-grocery", "train").offers, "rt") as file:
        real = list(map(json.loads, file))
    tenth, whole = match(real[: len(real) // 10], scratch / "tenth"), match(real, scratch / "whole")
    rows = [{"work": f"{len(real) // 10:,} and {len(real):,} real offers", "small": tenth, "large": whole}]

    probes = {
        "offers join": lambda products: drills(range(LARGE, LARGE + PROBES), products),
        "prices change": lambda products: drills(range(PROBES), products, price=99),
        "offers leave": lambda products: drills(range(PROBES), products, deleted=True),
    }
    catalogs = {"small": LARGE // SMALL, "large": 1}
    rows.append(
        {"work": f"{LARGE:,} offers arrive"}
        | {size: match(drills(range(LARGE), products), scratch / size) for size, products in catalogs.items()}
    )
    [record] = (scratch / "large/products.jsonl").read_bytes().splitlines()
    for name, probe in probes.items():
        rows.append({"work": f"{PROBES:,} {name}"})
        for size, products in catalogs.items():
            rows[-1][size] = match(probe(products), shutil.copytree(scratch / size, scratch / f"{size} {name}"))
    print_table([row | {"times": row["large"] / row["small"]} for row in rows])
    print(f"The record of the product with {json.loads(record)['offer_count']:,} offers has {len(record)} bytes.")


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder)
