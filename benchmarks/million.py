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

from common import offermatch, print_table, scratch_folder
from generator import Generator, write_feed
from pymilvus import MilvusClient
from search import exact_nearest, labelled, nearest, recall

from offermatch.services.domain.offers import offer_key
from offermatch.services.pipeline.folder import matcher_in
from offermatch.services.runtime.settings import load_settings
from offermatch.services.runtime.wiring import LoadedModel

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


def recalls(out: Path, known: list[dict], generated: list[dict]) -> dict:
    """Of the offers that have a partner among the `known` ones."""
    labels = {offer_key(each["shop"], each["offer_id"]): each["label"] for each in known}
    stored, settings = set(labels.values()), load_settings()
    probes = labelled(LoadedModel.load(settings), [each for each in generated if each["label"] in stored])
    with matcher_in(out, settings) as matcher:
        catalog, profiles = matcher.catalog, [each for each, _ in probes]
        ways = {
            "exact search": exact_nearest(catalog, profiles),
            "the index": nearest(catalog, matcher.index, profiles),
        }
        found = {name: recall(catalog, probes, near, lambda each: labels.get(each.key)) for name, near in ways.items()}
    return {"candidate recall": f"{len(probes):,} offers"} | found


def first_and_last(generator: Generator, edition: int, out: Path, where: str) -> None:
    """The same offers, into an empty catalog and into the grown one."""
    offers = generator.offers(edition)
    timed = list(islice(offers, TIMED))
    print_table([match(f"the first, {where}", timed, out.with_name(where)), match(f"the last, {where}", timed, out)])
    print_table([recalls(out, timed, list(islice(offers, PROBES)))])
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
