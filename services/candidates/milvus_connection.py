"""Connecting to Milvus, and what its errors mean."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import grpc
from pymilvus import MilvusClient, MilvusException

from offermatch.services.domain.errors import OffermatchError, Refused, Rejected, Unavailable

TIMEOUT_SECONDS = 60  # a restarted server takes half of that to load a collection
CONNECT_SECONDS = 5

# The numbers are Milvus's own codes, from its pkg/util/merr/errors.go.
_DENIED = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED, 1400, 1401)
_OVER_QUOTA = (3, 7, 9, 102, 250)  # memory, disk, quota, number of collections, capacity
_UNSUPPORTED = (grpc.StatusCode.UNIMPLEMENTED, 10, 701, 2001, 3000)
_INVALID = (grpc.StatusCode.INVALID_ARGUMENT, 105, 1100, 1101, 1102)
# Many invalid requests come back under the same catch-all code as a node that is down. Only the wording differs.
_INVALID_WORDING = re.compile(
    r"should be in range|out of range in json|dimension mismatch|should divide the dim|is not a number|larger than max"
)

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
        if isinstance(cause, grpc.Call):
            raise _meaning(server_name(uri), cause.code(), cause.details()) from None
        raise _meaning(server_name(uri), getattr(cause, "code", None), getattr(cause, "message", cause)) from None


def _meaning(server: str, code: object, detail: object) -> OffermatchError:
    if code in _DENIED:
        return Refused(server, detail, "Check milvus_token, and its user's rights.")
    if code in _OVER_QUOTA:
        return Refused(server, detail, "Raise that limit on the server, or drop collections that no catalog uses.")
    if code in _UNSUPPORTED or code in _INVALID or _INVALID_WORDING.search(str(detail)):
        remedy = "Check the server's version and limits. If the collection was changed, run `catalog reindex`."
        return Rejected(server, detail, remedy)
    return Unavailable(server, detail, "Check --milvus and milvus_ca, and that the server is up.")


def server_name(uri: str) -> str:
    return f"Milvus at {urlsplit(uri).netloc.rpartition('@')[2]}"


@contextmanager
def connected(uri: str, access: MilvusAccess) -> Iterator[MilvusClient]:
    with explained(uri), closing(access.connect(uri)) as client:
        yield client
