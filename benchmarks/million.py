"""A catalog that grows large: `million.py DATA [OFFERS]`. With OFFERMATCH_MILVUS set, its index is in Milvus."""

import json
import sqlite3
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from common import offermatch, print_table, scratch_folder
from generator import Generator, write_feed

from offermatch.services.candidates.exact import NEAREST, PER_KEY
from offermatch.services.domain.offers import Offer, offer_key, unpack_vectors
from offermatch.services.runtime.folder import matcher_in
from offermatch.services.runtime.settings import load_settings

TIMED, PROBES = 10_000, 2_000


def match(name: str, offers, out: Path) -> dict:
    finished = offermatch("match", write_feed(offers, out.parent / "feed.jsonl"), "--out", out, "--json")
    summary = finished.json()
    messages, matching = summary["messages"], summary["seconds"] - summary["writing_seconds"]
    return {
        "offers": name,
        "a second": round(messages / matching),
        "writing results, s": summary["writing_seconds"],
    } | {
        "peak MB": round(finished.peak_megabytes),
        **{step: round(summary["steps"][step] / messages * 1e6) for step in ("find", "decide", "commit", "index")},
    }


def recall(out: Path, known: list[dict], probes: list[dict]) -> dict:
    """How often a true partner is among an offer's candidates, for those that have one in the catalog."""
    labels = {offer_key(each["shop"], each["offer_id"]): each["label"] for each in known}
    probes = [each for each in probes if each["label"] in set(labels.values())]
    with matcher_in(out, load_settings()) as matcher:
        catalog = matcher.catalog
        offers = [Offer(each["shop"], each["offer_id"], each["title"], category=each["category"]) for each in probes]
        profiles = matcher.encode(offers, matcher.extractor.read(offers))
        vectors, exact, last = (
            unpack_vectors([each.vector for each in profiles]),
            faiss.ResultHeap(len(probes), NEAREST, True),
            0,
        )
        while len((page := catalog.entries_after(last, 50_000))[0]):
            cosines, positions = faiss.knn(vectors, page[1], NEAREST, faiss.METRIC_INNER_PRODUCT)
            exact.add_result(cosines, page[0][positions])
            last = int(page[0][-1])
        exact.finalize()
        matcher.index.reach(catalog.head())
        holders = catalog.entries_with({key for each in profiles for key in each.reading.keys}, PER_KEY)
        keyed = [[entry for key in each.reading.keys for entry in holders.get(key, ())] for each in profiles]
        found = {}
        for name, nearest in (("exact search", exact.I), ("the index", matcher.index.search(vectors, NEAREST)[1])):
            rows = [near + more for near, more in zip(nearest.tolist(), keyed, strict=True)]
            label_of = {
                n: labels.get(each.key) for n, each in catalog.representatives({n for r in rows for n in r}).items()
            }
            found[name] = float(
                np.mean([p["label"] in map(label_of.get, r) for p, r in zip(probes, rows, strict=True)])
            )
    return {"candidate recall": f"{len(probes):,} offers"} | found


def main(data: Path, size: int, scratch: Path) -> None:
    generator, out = Generator(data), scratch / "out"
    offers = generator.offers()
    rows = [match(f"the first {TIMED:,}", islice(offers, TIMED), out)]
    rows.append(match("those between", islice(offers, size - 2 * TIMED), out))
    # The start of an edition, as the first were, so that as many find a match.
    offers = generator.offers(size // generator.edition_size + 1)
    last = list(islice(offers, TIMED))
    rows.append(match(f"the last {TIMED:,}", last, out))
    print_table(rows)
    print_table([recall(out, last, list(islice(offers, PROBES)))])

    one = write_feed(islice(offers, 1), scratch / "one.jsonl")
    reopened = offermatch("match", one, "--out", out, "--json")
    with closing(sqlite3.connect(out / "catalog.db")) as catalog:
        [(entries,)] = catalog.execute("SELECT count(entry) FROM offers")
    sizes = {each.name: round(each.stat().st_size / 2**20) for each in out.glob("catalog.db*") if each.stat().st_size}
    first_decision = reopened.seconds - reopened.json()["writing_seconds"]
    print_table([{"reopening, s": first_decision, "entries": entries, "MB on disk": json.dumps(sizes)}])


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000, folder)
