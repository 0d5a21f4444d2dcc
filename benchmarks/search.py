"""The cost and recall of a search, by the size of the catalog: `search.py DATA [ENTRIES...]`.

Offers are stored as entries without being matched, which is far quicker. Inside the stack, Milvus is measured too.
"""

import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random

import faiss
import numpy as np
import psutil
from common import print_table, scratch_folder
from generator import Generator
from pymilvus import MilvusClient

from offermatch.services.candidates.exact import NEAREST, PER_KEY, best
from offermatch.services.candidates.faiss_index import FaissIndex
from offermatch.services.candidates.finder import search
from offermatch.services.candidates.milvus_index import MilvusIndex
from offermatch.services.catalog import tables
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.databases import connect
from offermatch.services.domain.batches import batched
from offermatch.services.domain.offers import Offer, Profile, unpack_vectors
from offermatch.services.domain.packing import pack, pack_extraction
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.indexer import Indexer
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

PROBES, BATCH = 3_000, 512
Labelled = tuple[Profile, str]


def labelled(loaded: LoadedModel, generated: list[dict]) -> list[Labelled]:
    offers = [Offer(each["shop"], each["offer_id"], each["title"], category=each["category"]) for each in generated]
    return list(zip(loaded.profiles(offers), [each["label"] for each in generated], strict=True))


def hold_back(offers: Iterator[dict], share: float, probes: list[dict]) -> Iterator[dict]:
    """A probe has earlier partners only, as when it arrives. Probes are of all ages, so recency gains nothing."""
    chance, seen, probed = Random(0), set(), set()
    for offer in offers:
        if offer["label"] in probed:
            continue
        if offer["label"] in seen and chance.random() < share:
            probes.append(offer)
            probed.add(offer["label"])
        else:
            seen.add(offer["label"])
            yield offer


def store(catalog: WholeCatalog, entries: dict[int, Labelled]) -> None:
    """An entry's label stands as its product."""
    columns = ("entry", "key", "product_id", "offer", "reading", "vector")
    rows = [
        (entry, each.key, label, pack(each.offer), pack_extraction(each.extraction), each.vector)
        for entry, (each, label) in entries.items()
    ]
    keys = [(key, entry) for entry, (each, _) in entries.items() for key in each.extraction.keys]
    with catalog.locked() as (connection, _):
        catalog.database.insert(connection, tables.offers, columns, rows, "")
        catalog.database.insert(connection, tables.exact_keys, ("hash", "entry"), sorted(keys), "")
    catalog.set_state(last_entry=max(entries))


def exact_nearest(catalog, profiles: list[Profile]) -> np.ndarray:
    vectors, last = unpack_vectors([each.vector for each in profiles]), 0
    heap = faiss.ResultHeap(len(profiles), NEAREST, True)
    while len((page := catalog.entries_after(last, 50_000))[0]):
        cosines, positions = faiss.knn(vectors, page[1], NEAREST, faiss.METRIC_INNER_PRODUCT)
        heap.add_result(cosines, page[0][positions])
        last = int(page[0][-1])
    heap.finalize()
    return best(heap.D, heap.I)[1]  # with the same least cosine as any other search


def nearest(catalog, index, profiles: list[Profile]) -> np.ndarray:
    """As the matcher searches, less what it finds among the profiles themselves."""
    found = [search(some, catalog, index) for some in batched(profiles, BATCH)]
    return np.vstack([best(np.where(each.names > 0, each.cosines, -1), each.names)[1] for each in found])


def recall(catalog, probes: list[Labelled], near: np.ndarray, label_of=lambda stored: stored.product_id) -> float:
    """How often a true partner is among the nearest, or shares an exact key."""
    holders = catalog.entries_with({key for each, _ in probes for key in each.extraction.keys}, PER_KEY)
    hits = []
    for (profile, label), row in zip(probes, near.tolist(), strict=True):
        keyed = [entry for key in profile.extraction.keys for entry in holders.get(key, ())]
        hits.append(label in map(label_of, catalog.representatives(row + keyed).values()))
    return float(np.mean(hits))


def measured(catalog, index, probes: list[Labelled]) -> dict:
    """The cheapest of three rounds, since a server also works in the background."""
    servers = [each for each in psutil.process_iter(["name"]) if each.info["name"] == "milvus"]

    def cpu_seconds() -> np.ndarray:
        in_server = sum(sum(each.cpu_times()[:2]) for each in servers if isinstance(index, MilvusIndex))
        return np.array([time.process_time(), in_server])

    costs = []
    for _ in range(3):
        before = cpu_seconds()
        near = nearest(catalog, index, [each for each, _ in probes])
        costs.append((cpu_seconds() - before) / len(probes) * 1e6)
    own, server = min(costs, key=sum).tolist()
    return {"recall": recall(catalog, probes, near), "CPU µs": own + server, "of them in the server": round(server)}


def indexes(dimensions: int) -> Iterator[tuple]:
    yield "embedded", FaissIndex(dimensions), lambda: None
    if uri := os.environ.get("STACK_MILVUS"):
        with closing(MilvusIndex(uri, name := f"search_{uuid.uuid4().hex}", dimensions)) as index:
            yield "Milvus", index, lambda: wait_for_segments(uri, name)
            index.clear()


def wait_for_segments(uri: str, collection: str) -> None:
    with closing(MilvusClient(uri)) as client:
        client.flush(collection)
        while client.describe_index(collection, "vector")["pending_index_rows"]:
            time.sleep(5)
        client.refresh_load(collection)


def rows_at(size: int, generator: Generator, loaded: LoadedModel, location: Path) -> Iterator[dict]:
    with closing(WholeCatalog(connect(str(location)), None)) as catalog:
        held: list[dict] = []
        for some in batched(islice(hold_back(generator.offers(), PROBES / size, held), size), 10_000):
            store(catalog, dict(enumerate(labelled(loaded, some), catalog.head().last_entry + 1)))
        probes = labelled(loaded, held)
        exact = recall(catalog, probes, exact_nearest(catalog, [each for each, _ in probes]))
        for name, index, settle in indexes(loaded.encode.dimensions):
            Indexer(catalog, index, Stopwatch()).catch_up()
            settle()
            yield {"index": name, "entries": size, "exact recall": exact} | measured(catalog, index, probes)


if __name__ == "__main__":
    source, shipped = Generator(Path(sys.argv[1])), LoadedModel.load(Settings())
    with scratch_folder() as folder:
        sizes = list(map(int, sys.argv[2:])) or [100_000, 1_000_000]
        print_table([row for size in sizes for row in rows_at(size, source, shipped, folder / f"{size}.db")])
