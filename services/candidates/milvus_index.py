"""The vector index on a Milvus server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

TIMEOUT_SECONDS = 60  # a restarted server takes half of that to load a collection
CONNECT_SECONDS = 5
GRAPH = {"M": 16, "efConstruction": 100}
SEARCH = {"metric_type": "IP", "params": {"ef": 64}}

logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it also raises


@contextmanager
def explained(uri: str) -> Iterator[None]:
    try:
        yield
    except (MilvusException, grpc.RpcError) as error:
        detail = error.message if isinstance(error, MilvusException) else error
        address = urlsplit(uri).netloc.rpartition("@")[2]
        raise Unavailable(f"Milvus at {address}", detail, "Check --milvus, and that the server is up.") from None


def server_version(uri: str) -> str:
    with explained(uri):
        return str(MilvusClient(uri, timeout=CONNECT_SECONDS).get_server_version(timeout=CONNECT_SECONDS))


class MilvusIndex:
    """One collection for each catalog and encoder. If it is dropped, it is made and filled again."""

    def __init__(self, uri: str, collection: str, dimensions: int) -> None:
        self._uri, self._collection, self._dimensions = uri, collection, dimensions
        self._lock = threading.Lock()
        self._client: MilvusClient | None = None
        self._id = ""

    @contextmanager
    def _connected(self) -> Iterator[MilvusClient]:
        try:
            with explained(self._uri):
                with self._lock:
                    self._client = client = self._client or MilvusClient(self._uri, timeout=CONNECT_SECONDS)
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
            graph = client.prepare_index_params()
            graph.add_index("vector", index_type="HNSW", metric_type="IP", params=GRAPH)
            client.create_index(name, graph, timeout=TIMEOUT_SECONDS)
        client.load_collection(name, timeout=TIMEOUT_SECONDS)
        return f"milvus:{client.describe_collection(name, timeout=TIMEOUT_SECONDS)['collection_id']}"

    def reach(self, head: Head) -> tuple[str, int]:
        with self._connected():
            index_id = self._id
        return index_id, head.watermark if head.index_id == index_id else 0

    def add(self, entries: Entries, vectors: Vectors) -> None:
        rows = [{"entry": entry, "vector": row} for entry, row in zip(entries.tolist(), vectors.tolist(), strict=True)]
        with self._connected() as client:
            client.upsert(self._collection, rows, timeout=TIMEOUT_SECONDS)  # `insert` would keep both of two

    def remove(self, entries: Entries) -> None:
        with self._connected() as client:
            client.delete(self._collection, ids=entries.tolist(), timeout=TIMEOUT_SECONDS)

    def sync(self) -> None:
        # A Strong read returns only once the server shows every earlier write.
        with self._connected() as client:
            client.query(self._collection, ids=[0], consistency_level="Strong", timeout=TIMEOUT_SECONDS)

    def search(self, vectors: Vectors, count: int) -> tuple[Vectors, Entries]:
        with self._connected() as client:
            replies = client.search(
                self._collection,
                list(vectors),
                limit=count,
                search_params=SEARCH,
                consistency_level="Bounded",
                timeout=TIMEOUT_SECONDS,
            )
        cosines = np.full((len(vectors), count), -1, np.float32)
        entries = np.full((len(vectors), count), NO_ENTRY, np.int64)
        for row, hits in enumerate(replies):
            cosines[row, : len(hits)], entries[row, : len(hits)] = hits.distances, hits.ids
        return cosines, entries

    def close(self) -> None:
        if self._client:
            self._client.close()
