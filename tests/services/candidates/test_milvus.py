"""What only a Milvus server does: indexed segments, limits, rejected requests, and writes that show late."""

import uuid
from contextlib import closing

import numpy as np
import pytest
from pymilvus import DataType, MilvusClient, MilvusException
from support import DRILL, message, offer, server

from offermatch.services.bisecting import Bisector
from offermatch.services.candidates.milvus_connection import explained
from offermatch.services.candidates.milvus_index import LAYOUT, MilvusIndex
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import Refused, Rejected, Unavailable
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.operations.checks import check_search
from offermatch.services.runtime.connections import collection_name
from offermatch.services.runtime.settings import Settings

SERVERS_LIMIT = 16_384  # of vectors in a search, and of hits for a vector
VECTORS = np.random.default_rng(1).normal(size=(2_000, 8)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def client():
    with closing(MilvusClient(server("MILVUS"))) as opened:
        yield opened


@pytest.fixture(scope="module")
def indexed(client):
    """A collection whose one segment is sealed and indexed before it is loaded, as in a large catalog."""
    name = f"t{uuid.uuid4().hex}"
    schema = client.create_schema().add_field("entry", DataType.INT64, is_primary=True)
    schema.add_field("vector", DataType.FLOAT_VECTOR, dim=8)
    client.create_collection(name, schema=schema)
    client.insert(name, [{"entry": at, "vector": row} for at, row in enumerate(VECTORS.tolist())])
    client.flush(name)
    layout = client.prepare_index_params()
    layout.add_index("vector", index_type="SCANN", metric_type="IP", params=LAYOUT)
    client.create_index(name, layout)
    client.load_collection(name)
    yield name
    client.drop_collection(name)


@pytest.fixture
def index(indexed):
    with closing(MilvusIndex(server("MILVUS"), indexed, 8)) as opened:
        yield opened


@pytest.mark.servers
def test_an_indexed_segment_gives_as_many_hits_as_a_product_page_asks_for(index, client, indexed):
    too_few = {"params": {"reorder_k": 40}}
    with pytest.raises(Rejected, match=r"reorder_k\(40\)"), explained(server("MILVUS")):  # so it is indexed
        client.search(indexed, list(VECTORS[:1]), limit=160, search_params=too_few)
    [entries] = index.search(VECTORS[:1], 160)[1]
    assert len(set(entries) & set(np.argsort(-VECTORS @ VECTORS[0])[:160])) >= 155


@pytest.mark.servers
def test_less_effort_scans_fewer_clusters_but_always_the_nearest(index):
    full, narrow = (index.search(VECTORS[:20], 500, effort)[1] for effort in (1, 0.001))
    assert (full != NO_ENTRY).all()
    assert (narrow[:, -1] == NO_ENTRY).all()
    assert narrow[:, 0].tolist() == list(range(20))


@pytest.mark.servers
def test_a_search_is_cut_to_the_servers_limits(index):
    rows = np.arange(SERVERS_LIMIT + 5) % len(VECTORS)
    np.testing.assert_array_equal(index.search(VECTORS[rows], 1)[1], index.search(VECTORS, 1)[1][rows])
    [entries] = index.search(VECTORS[7:8], SERVERS_LIMIT + 1)[1]
    assert (len(entries), entries[0], entries[-1]) == (SERVERS_LIMIT + 1, 7, NO_ENTRY)


@pytest.mark.servers
def test_an_invalid_request_is_no_outage(index):
    with pytest.raises(Rejected, match="dimension mismatch"):
        index.search(VECTORS[:1, :4], 1)
    with pytest.raises(Rejected, match="not a number"):
        index.add(np.array([1]), np.full((1, 8), np.nan, np.float32))
    with closing(MilvusIndex(server("MILVUS"), "no name", 8)) as unnamed, pytest.raises(Rejected, match="name"):
        unnamed.search(VECTORS[:1], 1)


@pytest.mark.servers
def test_a_loaded_collection_keeps_its_replicas(index, monkeypatch):
    monkeypatch.setattr(MilvusClient, "load_collection", lambda *_, **__: pytest.fail("it was loaded again"))
    assert index.search(VECTORS[3:4], 1)[1].item() == 3


@pytest.mark.parametrize(
    ("code", "text", "kind"),
    [
        (1, "service not ready", Unavailable),
        (8, "rate limit exceeded", Unavailable),
        (100, "collection not found", Unavailable),
        (503, "channel not available", Unavailable),
        (65_535, "failed to search: node offline", Unavailable),
        (9, "quota exceeded", Refused),
        (102, "exceeded the limit number of collections", Refused),
        (1_401, "privilege not permitted", Refused),
        (701, "index type not supported", Rejected),
    ],
)
def test_only_what_may_pass_is_waited_for(code, text, kind):
    with pytest.raises(kind, match=text) as raised, explained("http://milvus:19530"):
        raise MilvusException(code, text)
    assert raised.type is kind


@pytest.mark.servers
@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
class TestACatalogOnMilvus:
    @pytest.fixture
    def harness(self, open_harness):
        harness = open_harness(milvus=server("MILVUS"))
        harness.send(offer("a", DRILL))
        return harness

    @pytest.fixture
    def name(self, harness, loaded):
        return collection_name(harness.catalog.catalog_id, loaded.model.fingerprint)

    def test_a_replica_that_the_indexer_never_read_shows_all_below_the_watermark(self, harness, name, monkeypatch):
        # Without the indexer's Strong read, the server's one replica is as far behind as a second one may be.
        monkeypatch.setattr(MilvusClient, "query", lambda *_, **__: [])
        with closing(MilvusIndex(server("MILVUS"), name, 256)) as other_worker:
            other_worker.reach(Head(0, "", 0, 0))
            for number, title in enumerate(["Glass kettle 1.7 l", "Oak dining table", "Trail running shoes"]):
                harness.send(offer("a", title, f"more{number}"))
                head = harness.catalog.head()
                assert head.indexed_at
                assert other_worker.reach(head)[1] == head.last_entry
                entries, vectors = harness.catalog.entries_after(head.last_entry - 1, 1)
                assert other_worker.search(vectors, 1)[1].item() == entries.item()

    def test_doctor_searches_and_a_rejection_blames_no_offer(self, harness, name, location, client, monkeypatch):
        settings = Settings(milvus=server("MILVUS"), catalog=location, batch_size=64)
        assert check_search(settings) == f"64 vectors searched in {name}"
        with monkeypatch.context() as patch:
            search = MilvusClient.search
            patch.setattr(MilvusClient, "search", lambda own, at, rows, **rest: search(own, at, [rows[0][:8]], **rest))
            with pytest.raises(Rejected, match="dimension mismatch"):
                check_search(settings)
            with pytest.raises(Rejected):
                Bisector(harness.matcher).prepare([message(offer("b", DRILL))])
        client.drop_collection(name)
        assert check_search(settings).startswith("not tried")
        assert not client.has_collection(name)
