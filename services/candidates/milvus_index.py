"""The vector index on a Milvus server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pymilvus import DataType, MilvusClient
from pymilvus.client.ts_utils import get_collection_ts
from pymilvus.client.types import LoadState

from offermatch.services.candidates.milvus_connection import (
    CONNECT_SECONDS,
    TIMEOUT_SECONDS,
    MilvusAccess,
    explained,
    server_name,
)
from offermatch.services.candidates.milvus_search import CLUSTERS, MilvusSearch
from offermatch.services.candidates.pictured_index import first_id
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import Entries

LAYOUT = {"nlist": CLUSTERS}


def load_state(client: MilvusClient, collection: str) -> LoadState:
    return client.get_load_state(collection, timeout=CONNECT_SECONDS)["state"]


class MilvusIndex:
    """One collection for each catalog and encoder. If it is dropped, it is made and filled again."""

    large_from = 100_000

    def __init__(self, uri: str, collection: str, dimensions: int, access: MilvusAccess | None = None) -> None:
        self._uri, self._collection, self._dimensions = uri, collection, dimensions
        self._access = access or MilvusAccess()
        self._lock = threading.Lock()
        self._reached = threading.local()  # the collection that this thread's watermark speaks of
        self._client: MilvusClient | None = None
        self._id = ""
        self._search = MilvusSearch(collection)
        self._written_at = 0  # the server's timestamp of the latest write that a search must see

    @contextmanager
    def _connected(self) -> Iterator[MilvusClient]:
        try:
            with explained(self._uri):
                with self._lock:
                    self._client = client = self._client or self._access.connect(self._uri)
                    self._id = self._id or self._open(client)
                yield client
        except Unavailable:
            self._id = ""  # the collection may be gone
            raise

    def _open(self, client: MilvusClient) -> str:
        name = self._collection
        if not client.has_collection(name, timeout=CONNECT_SECONDS):
            schema = client.create_schema(description="Derived from an offermatch catalog")
            schema.add_field("entry", DataType.INT64, is_primary=True)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=self._dimensions)
            client.create_collection(name, schema=schema, timeout=TIMEOUT_SECONDS)
        if not client.list_indexes(name, timeout=TIMEOUT_SECONDS):
            layout = client.prepare_index_params()
            layout.add_index("vector", index_type="SCANN", metric_type="IP", params=LAYOUT)
            client.create_index(name, layout, timeout=TIMEOUT_SECONDS)
        self._load(client)
        return self._identify(client)

    def _load(self, client: MilvusClient) -> None:
        """A loaded collection is left alone: a load request also sets the number of replicas."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (state := load_state(client, self._collection)) == LoadState.Loading:
            if time.monotonic() > deadline:
                raise Unavailable(
                    server_name(self._uri), "it is still loading the collection", "Wait until it has loaded."
                )
            time.sleep(0.2)
        if state != LoadState.Loaded:
            client.load_collection(self._collection, timeout=TIMEOUT_SECONDS)

    def _identify(self, client: MilvusClient) -> str:
        return f"milvus:{client.describe_collection(self._collection, timeout=CONNECT_SECONDS)['collection_id']}"

    def _confirm(self, client: MilvusClient) -> None:
        """Calls go by name, so they also succeed on an empty collection that another worker has just made."""
        if (reached := getattr(self._reached, "id", None)) and reached != self._identify(client):
            del self._reached.id
            raise Unavailable(
                server_name(self._uri), "its collection was replaced", "Wait while offermatch fills the new one."
            )

    def reach(self, head: Head) -> tuple[str, int]:
        with self._connected() as client:
            index_id = self._reached.id = self._identify(client)
        if first_id(head) != index_id:
            return index_id, 0
        self._must_see(head.indexed_at)
        return index_id, head.watermark

    def _must_see(self, timestamp: int) -> None:
        with self._lock:
            self._written_at = max(self._written_at, timestamp)

    def add(self, entries: Entries, vectors: Vectors) -> None:
        rows = [{"entry": entry, "vector": row} for entry, row in zip(entries.tolist(), vectors.tolist(), strict=True)]
        with self._connected() as client:
            client.upsert(self._collection, rows, timeout=TIMEOUT_SECONDS)  # `insert` would keep both of two

    def remove(self, entries: Entries) -> None:
        with self._connected() as client:
            client.delete(self._collection, ids=entries.tolist(), timeout=TIMEOUT_SECONDS)

    def clear(self) -> None:
        with explained(self._uri), self._lock:
            self._client = self._client or self._access.connect(self._uri)
            if self._client.has_collection(self._collection, timeout=CONNECT_SECONDS):
                self._client.drop_collection(self._collection, timeout=TIMEOUT_SECONDS)
            self._id, self._reached = "", threading.local()

    def sync(self) -> int:
        with self._connected() as client:
            # pymilvus records the timestamp of each write, but `upsert` and `delete` do not return it.
            address, database = client._get_connection().server_address, client._generate_call_context().get_db_name()
            written_at: int = get_collection_ts(self._collection, address, database)
            # A Strong read waits for one replica only. It spares searches most of their waiting, and proves no more.
            client.query(self._collection, ids=[0], consistency_level="Strong", timeout=TIMEOUT_SECONDS)
            self._confirm(client)
        self._must_see(written_at)
        return written_at

    def search(self, vectors: Vectors, count: int, effort: float = 1.0) -> tuple[Vectors, Entries]:
        with self._connected() as client:
            found = self._search(client, vectors, count, self._written_at, effort)
            self._confirm(client)
        return found

    def close(self) -> None:
        if self._client:
            self._client.close()
