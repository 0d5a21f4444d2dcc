"""Importing a catalog, matching against it, and the round trip through an export: `catalogs.py DATA [STREAM SPLIT]`.

The default is pricerunner's test offers.
"""

import csv
import gzip
import json
import shutil
import sys
from collections import Counter
from itertools import product
from pathlib import Path

from common import Run, Stream, offermatch, print_table, scratch_folder

COPIES = 6  # of the offers, under new ids, for the rate


def write(path: Path, rows: list[dict]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def load(offers: list[dict], folder: Path) -> Run:
    """Each offer carries its `product_id`, so one file is both the feed and the assignments."""
    file = write(folder.with_suffix(".jsonl"), offers)
    return offermatch("catalog", "import", file, "--assignments", file, "--catalog", folder / "catalog.db", "--json")


def decide(feed: Path, folder: Path, *flags: str) -> dict[tuple[str, str], dict]:
    """Each of the feed's offers, with its first decision."""
    keys = {(each["shop"], each["offer_id"]) for each in read(feed)}
    offermatch("match", feed, "--out", folder, *flags)
    decisions = {(each["shop"], each["offer_id"]): each for each in reversed(read(folder / "decisions.jsonl"))}
    return {key: decisions[key] for key in keys}


def rate(offers: list[dict], scratch: Path) -> dict:
    copies = [
        each | {name: f"{copy}-{each[name]}" for name in ("offer_id", "product_id")}
        for copy in range(COPIES)
        for each in offers
    ]
    start_up, finished = load(copies[:1], scratch / "one").cpu_seconds, load(copies, scratch / "all")
    count = finished.json()["counts"]["offers"]
    return {
        "offers imported": count,
        "a second": round(count / finished.json()["seconds"]),
        "a CPU second": round(count / (finished.cpu_seconds - start_up)),
        "peak MB": round(finished.peak_megabytes),
    }


def reaching(known: list[dict], later: Path, folder: Path, policy: str, kind: str) -> dict:
    """The later offers arrive as a stream. In an open catalog, the products that they start compete too."""
    load(known, folder)
    imported, offers = {each["product_id"] for each in known}, read(later)
    decisions = decide(later, folder, "--policy", policy, f"--{kind}")
    places = {(each["shop"], each["offer_id"]): each for each in read(folder / "assignments.jsonl")}
    counts = Counter()
    for offer in offers:
        key, own = (offer["shop"], offer["offer_id"]), offer["product_id"]
        place = places[key]["product_id"]
        counts["have one"] += own in imported
        counts["first"] += [each["product_id"] for each in decisions[key]["candidates"][:1]] == [own]
        counts["right"] += place == own
        counts["placed"] += place in imported
        counts["review"] += places[key]["outcome"] == "review"
    return {
        "catalog": kind,
        "policy": policy,
        "later offers with an imported product": counts["have one"],
        "rank it first": counts["first"] / counts["have one"],
        "end in it": counts["right"] / counts["have one"],
        "precision of matches to imported products": counts["right"] / counts["placed"],
        "of all, in review": counts["review"] / len(offers),
    }


def round_trip(known: list[dict], later: Path, scratch: Path) -> dict:
    """Of a catalog that is half imported and half matched, so that it has reviews and merged products."""
    first, second = scratch / "first", scratch / "second"
    load(known[::2], first)
    offermatch("match", write(scratch / "matched.jsonl", known[1::2]), "--out", first)
    offermatch("catalog", "export", "--catalog", first / "catalog.db", "--out", scratch / "export")
    offermatch("catalog", "import", "--from", scratch / "export", "--catalog", second / "catalog.db")
    offermatch("match", write(scratch / "nothing.jsonl", []), "--out", second)
    ours, theirs = (
        {each["product_id"]: each | {"event_id": "", "sequence": 0} for each in read(folder / "products.jsonl")}
        for folder in (first, second)
    )
    assigned = read(first / "assignments.jsonl") == read(second / "assignments.jsonl")
    # The index is approximate: what it misses depends on the order in which it grew.
    rebuilt = shutil.copytree(first, scratch / "rebuilt")
    offermatch("catalog", "reindex", "--catalog", rebuilt / "catalog.db")
    original, reindexed, copy = (
        {
            key: (each["outcome"], each["product_id"] in ours and each["product_id"])
            for key, each in decide(later, folder).items()
        }
        for folder in (first, rebuilt, second)
    )
    return {
        "products": len(ours),
        "that differ": sum(ours.get(each) != theirs.get(each) for each in ours.keys() | theirs.keys()),
        "same assignments": "yes" if assigned else "no",
        "next decisions": len(copy),
        "unlike the original's": sum(copy[key] != original[key] for key in copy),
        "unlike the reindexed original's": sum(copy[key] != reindexed[key] for key in copy),
    }


def main(data: Path, scratch: Path, name: str = "pricerunner", split: str = "test") -> None:
    stream = Stream(data, name, split)
    with stream.labels.open() as file:
        labels = {(row["shop"], row["offer_id"]): row["label"] for row in csv.DictReader(file)}
    with gzip.open(stream.offers, "rt") as file:
        offers = [each | {"product_id": labels[each["shop"], each["offer_id"]]} for each in map(json.loads, file)]
    known, later = offers[: len(offers) // 2], write(scratch / "later.jsonl", offers[len(offers) // 2 :])
    print_table([rate(offers, scratch)])
    print_table([round_trip(known, later, scratch)])
    runs = product(("open", "closed"), ("careful", "best-guess"))
    print_table([reaching(known, later, scratch / f"{kind}-{policy}", policy, kind) for kind, policy in runs])


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder, *sys.argv[2:])
