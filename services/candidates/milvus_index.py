"""The vector index on a Milvus server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from offermatch.services.candidates.pictured_index import first_id
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import Refused, Unavailable
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

TIMEOUT_SECONDS = 60  # a restarted server takes half of that to load a collection
CONNECT_SECONDS = 5
LAYOUT = {"nlist": 128}
SEARCH = {"metric_type": "IP", "params": {"nprobe": 40, "reorder_k": 40, "ef": 128}}  # `ef` is for an HNSW collection
_DENIALS = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)

logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it also raises


@dataclass(frozen=True)
class MilvusAccess:
    token: str = field(default="", repr=False)
    ca: Path | None = None  # for https; without it, gRPC's own roots

    def connect(self, uri: str) -> MilvusClient:
        return MilvusClient(
            uri,
            token=self.token,
            server_pem_path=str(self.ca or ""),
            timeout=CONNECT_SECONDS,
            grpc_options={"grpc.max_reconnect_backoff_ms": 2_000},  # by default it grows to two minutes
        )


@contextmanager
def explained(uri: str) -> Iterator[None]:
    try:
        yield
    except (MilvusException, grpc.RpcError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, grpc.Call) else error
        detail = cause.details() if isinstance(cause, grpc.Call) else getattr(cause, "message", cause)
        if isinstance(cause, grpc.Call) and cause.code() in _DENIALS:
            raise Refused(_name(uri), detail, "Check milvus_token, and its user's rights.") from None
        raise Unavailable(_name(uri), detail, "Check --milvus and milvus_ca, and that the server is up.") from None


def _name(uri: str) -> str:
    return f"Milvus at {urlsplit(uri).netloc.rpartition('@')[2]}"


def server_version(uri: str, access: MilvusAccess) -> str:
    with explained(uri), closing(access.connect(uri)) as client:
        return str(client.get_server_version(timeout=CONNECT_SECONDS))


class MilvusIndex:
    """One collection for each catalog and encoder. If it is dropped, it is made and filled again."""

    def __init__(self, uri: str, collection: str, dimensions: int, access: MilvusAccess | None = None) -> None:
        self._uri, self._collection, self._dimensions = uri, collection, dimensions
        self._access = access or MilvusAccess()
        self._lock = threading.Lock()
        self._reached = threading.local()  # the collection that this thread's watermark speaks of
        self._client: MilvusClient | None = None
        self._id = ""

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
        client.load_collection(name, timeout=TIMEOUT_SECONDS)
        return self._identify(client)

    def _identify(self, client: MilvusClient) -> str:
        return f"milvus:{client.describe_collection(self._collection, timeout=CONNECT_SECONDS)['collection_id']}"

    def _confirm(self, client: MilvusClient) -> None:
        """Calls go by name, so they also succeed on an empty collection that another worker has just made."""
        if (reached := getattr(self._reached, "id", None)) and reached != self._identify(client):
            del self._reached.id
            raise Unavailable(_name(self._uri), "its collection was replaced", "The indexer fills the new one.")

    def reach(self, head: Head) -> tuple[str, int]:
        with self._connected() as client:
            index_id = self._reached.id = self._identify(client)
        return index_id, head.watermark if first_id(head) == index_id else 0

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

    def sync(self) -> None:
        # A Strong read returns only once the server shows every earlier write.
        with self._connected() as client:
            client.query(self._collection, ids=[0], consistency_level="Strong", timeout=TIMEOUT_SECONDS)
            self._confirm(client)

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
            self._confirm(client)
        cosines = np.full((len(vectors), count), -1, np.float32)
        entries = np.full((len(vectors), count), NO_ENTRY, np.int64)
        for row, hits in enumerate(replies):
            cosines[row, : len(hits)], entries[row, : len(hits)] = hits.distances, hits.ids
        return cosines, entries

    def close(self) -> None:
        if self._client:
            self._client.close()
