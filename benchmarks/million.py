"""A catalog that grows large: `million.py DATA [OFFERS]`.

Inside the stack, the grown catalog is then indexed in Milvus, and timed again there.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from common import offermatch, print_table, scratch_folder
from generator import Generator, write_feed
from pymilvus import MilvusClient

from offermatch.services.candidates.exact import NEAREST, PER_KEY
from offermatch.services.domain.offers import Offer, offer_key, unpack_vectors
from offermatch.services.pipeline.folder import matcher_in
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
    stored = set(labels.values())
    probes = [each for each in probes if each["label"] in stored]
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
        holders = catalog.entries_with({key for each in profiles for key in each.extraction.keys}, PER_KEY)
        keyed = [[entry for key in each.extraction.keys for entry in holders.get(key, ())] for each in profiles]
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


def first_and_last(generator: Generator, edition: int, out: Path, where: str) -> None:
    """The same offers, into an empty catalog and into the grown one."""
    offers = generator.offers(edition)
    timed = list(islice(offers, TIMED))
    print_table([match(f"the first, {where}", timed, out.with_name(where)), match(f"the last, {where}", timed, out)])
    print_table([recall(out, timed, list(islice(offers, PROBES)))])
    reopened = offermatch("match", write_feed(islice(offers, 1), out.with_name("one.jsonl")), "--out", out, "--json")
    print_table([{"reopened": where, "first decision, s": reopened.seconds - reopened.json()["writing_seconds"]}])


def fill_milvus(out: Path, uri: str) -> None:
    os.environ["OFFERMATCH_MILVUS"] = uri
    filling = offermatch("catalog", "reindex", "--catalog", out)
    client, started = MilvusClient(uri), time.monotonic()
    for name in client.list_collections():
        while (index := client.describe_index(name, "vector"))["pending_index_rows"]:
            time.sleep(5)
    waited = time.monotonic() - started
    print_table([{"Milvus": index["total_rows"], "filling, s": filling.seconds, "then indexing, s": waited}])


def main(data: Path, size: int, scratch: Path) -> None:
    generator, out = Generator(data), scratch / "out"
    print_table([match(f"{size - TIMED:,}", islice(generator.offers(), size - TIMED), out)])
    with closing(sqlite3.connect(out / "catalog.db")) as catalog:
        [(entries,)] = catalog.execute("SELECT count(entry) FROM offers")
    sizes = {f"{each.name}, MB": each.stat().st_size >> 20 for each in (out / "catalog.db", out / "catalog.db.index")}
    print_table([{"index entries": entries} | sizes])
    edition = size // generator.edition_size + 1
    first_and_last(generator, edition, out, "embedded")
    if uri := os.environ.get("STACK_MILVUS"):
        fill_milvus(out, uri)
        first_and_last(generator, edition + 2, out, "Milvus")


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000, folder)
