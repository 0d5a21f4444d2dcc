import uuid
from contextlib import closing

import numpy as np
import pytest
from support import server

from offermatch.services.candidates import faiss_index
from offermatch.services.candidates.faiss_index import FaissIndex
from offermatch.services.domain.changes import Head
from offermatch.services.domain.ports import NO_ENTRY

EMPTY = Head(0, "", 0, 0)
VECTORS = np.random.default_rng(1).normal(size=(200, 32)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
ENTRIES = np.arange(200) * 3 + 1


def milvus(name):
    from offermatch.services.candidates.milvus_index import MilvusIndex

    return MilvusIndex(server("MILVUS"), name, 32)


@pytest.fixture(params=["faiss", pytest.param("milvus", marks=pytest.mark.servers)])
def index(request):
    with closing(FaissIndex(32, EMPTY) if request.param == "faiss" else milvus(f"t{uuid.uuid4().hex}")) as opened:
        yield opened


def test_synced_writes_are_found_and_short_rows_are_padded(index):
    assert index.search(VECTORS[:1], 2)[1].tolist() == [[NO_ENTRY] * 2]
    for _ in range(2):
        index.add(ENTRIES[:2], VECTORS[:2])
    index.sync()
    cosines, entries = index.search(VECTORS[1:2], 4)
    assert entries.tolist() == [[4, 1, NO_ENTRY, NO_ENTRY]]
    assert cosines[0, :2] == pytest.approx([1, VECTORS[0] @ VECTORS[1]], abs=0.01)


def test_removed_entries_are_not_found(index):
    index.add(ENTRIES, VECTORS)
    index.remove(np.array([*ENTRIES[:50], 152, 9_999]))
    index.sync()
    _, entries = index.search(VECTORS, 5)
    assert not set(entries.flat) & set(ENTRIES[:50])
    assert entries[50:, 0].tolist() == ENTRIES[50:].tolist()


def test_a_cleared_index_is_empty_and_another(index):
    index.add(ENTRIES, VECTORS)
    index_id, _ = index.reach(EMPTY)
    index.clear()
    assert index.reach(Head(1, index_id, 100, 600))[1] == 0
    assert index.search(VECTORS[:1], 1)[1].item() == NO_ENTRY


def test_only_its_own_watermark_counts(index):
    index.add(ENTRIES, VECTORS)
    index_id, watermark = index.reach(Head(1, "another", 100, 600))
    assert watermark == 0
    assert index.reach(Head(1, index_id, 100, 600)) == (index_id, 100)


@pytest.mark.parametrize(
    ("fate", "reach"), [("kept", 28), ("damaged", 0), ("another catalog", 0), ("restored catalog", 0)]
)
def test_a_saved_index_is_trusted_only_as_far_as_it_goes(tmp_path, fate, reach):
    with closing(FaissIndex(32, EMPTY, tmp_path / "index")) as saved:
        saved.add(ENTRIES[:10], VECTORS[:10])
        index_id, _ = saved.reach(EMPTY)
    if fate == "damaged":
        (tmp_path / "index").write_bytes((tmp_path / "index").read_bytes()[:-100])
    last = 5 if fate == "restored catalog" else 500
    head = Head(9, "other" if fate == "another catalog" else index_id, last, last)
    reopened = FaissIndex(32, head, tmp_path / "index")
    assert reopened.reach(head)[1] == reach
    assert reopened.search(VECTORS[:1], 1)[1].item() == (1 if reach else NO_ENTRY)


@pytest.mark.servers
def test_a_dropped_collection_is_made_again_under_a_new_id():
    from pymilvus import MilvusClient

    from offermatch.services.domain.errors import Unavailable

    name = f"t{uuid.uuid4().hex}"
    with closing(milvus(name)) as index:
        index_id, _ = index.reach(EMPTY)
        MilvusClient(server("MILVUS")).drop_collection(name)
        with pytest.raises(Unavailable):
            index.search(VECTORS[:1], 1)
        assert index.reach(Head(1, index_id, 100, 100))[1] == 0


def test_a_large_embedded_index_is_clustered_and_forgets_what_was_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(faiss_index, "CLUSTERED_FROM", 1_000)
    monkeypatch.setattr(faiss_index, "ALWAYS_SCANNED", 100)
    vectors = np.random.default_rng(0).normal(size=(2_600, 30)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    entries = np.arange(1, len(vectors) + 1)
    with closing(FaissIndex(30, EMPTY, tmp_path / "index")) as index:
        for start in range(0, len(vectors), 200):
            index.add(entries[start : start + 200], vectors[start : start + 200])
            index.remove(entries[start : start + 200 : 4])
        head = EMPTY._replace(index_id=index.reach(EMPTY)[0], watermark=len(vectors), last_entry=len(vectors))
    reopened = FaissIndex(30, head, tmp_path / "index")
    assert reopened.reach(head)[1] == len(vectors)
    assert reopened._signs.nlist > 1
    assert len(reopened._entries) == 2_200  # less the 400 that had gone when it last doubled
    found, kept = reopened.search(vectors, 10)[1], entries % 4 != 1
    assert (found[kept, 0] == entries[kept]).all()
    assert not np.isin(found, entries[~kept]).any()
