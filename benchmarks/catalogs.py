"""Importing a catalog, and the round trip through an export, on pricerunner's test offers: `catalogs.py DATA`."""

import csv
import gzip
import json
import shutil
import sys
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


def ranked_first(known: list[dict], later: Path, folder: Path, policy: str) -> dict:
    """The later offers arrive as a stream, so the products that they start compete too."""
    load(known, folder)
    imported, decisions = {each["product_id"] for each in known}, decide(later, folder, "--policy", policy)
    hits = [
        [each["product_id"] for each in decisions[offer["shop"], offer["offer_id"]]["candidates"][:1]]
        == [offer["product_id"]]
        for offer in read(later)
        if offer["product_id"] in imported
    ]
    return {
        "policy": policy,
        "later offers with an imported product": len(hits),
        "rank it first": sum(hits) / len(hits),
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


def main(data: Path, scratch: Path) -> None:
    stream = Stream(data, "pricerunner")
    with stream.labels.open() as file:
        labels = {(row["shop"], row["offer_id"]): row["label"] for row in csv.DictReader(file)}
    with gzip.open(stream.offers, "rt") as file:
        offers = [each | {"product_id": labels[each["shop"], each["offer_id"]]} for each in map(json.loads, file)]
    known, later = offers[: len(offers) // 2], write(scratch / "later.jsonl", offers[len(offers) // 2 :])
    print_table([rate(offers, scratch)])
    print_table([round_trip(known, later, scratch)])
    print_table([ranked_first(known, later, scratch / each, each) for each in ("careful", "best-guess")])


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder)
