"""Picks a side of each port. A server's client is imported only if it is used."""

from pathlib import Path
from typing import TYPE_CHECKING

from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import Network, VectorIndex
from offermatch.services.runtime.settings import Settings

if TYPE_CHECKING:
    from offermatch.services.candidates.milvus_connection import MilvusAccess
    from offermatch.services.encoding.triton_network import TritonNetwork


def open_network(settings: Settings, file: Path, fingerprint: str, threads: int = 0) -> Network:
    if settings.triton:
        return triton_network(settings, fingerprint)
    from offermatch.services.encoding.onnx_network import OnnxNetwork

    return OnnxNetwork(file, threads)


def triton_network(settings: Settings, fingerprint: str) -> "TritonNetwork":
    from offermatch.services.encoding.triton_network import Tls, TritonNetwork

    assert settings.triton
    tls = Tls(settings.triton_ca, settings.triton_certificate, settings.triton_key)
    if bool(tls.certificate) != bool(tls.key):
        raise OffermatchError("Only one of triton_certificate and triton_key is set", "Set both, or neither.")
    return TritonNetwork(settings.triton, fingerprint, tls if settings.triton_tls or any(tls) else None)


def milvus_access(settings: Settings) -> "MilvusAccess":
    from offermatch.services.candidates.milvus_connection import MilvusAccess

    if settings.milvus_ca and not (settings.milvus or "").startswith("https:"):
        raise OffermatchError("milvus_ca is set, but --milvus asks for no TLS", "Write it as https://HOST:PORT.")
    return MilvusAccess(settings.secret("milvus_token"), settings.milvus_ca)


def collection_name(catalog_id: str, fingerprint: str) -> str:
    return f"offermatch_{catalog_id}_{fingerprint}"


def picture_collection(catalog_id: str, side: str, space: str) -> str:
    return collection_name(catalog_id, f"{side}_{space}")


def index_file(location: str) -> Path | None:
    return None if "://" in location else Path(f"{location}.index")


def open_index(settings: Settings, collection: str, dimensions: int, location: str, head: Head | None) -> VectorIndex:
    """With no head, an index in this process starts empty."""
    if settings.milvus:
        from offermatch.services.candidates.milvus_index import MilvusIndex

        return MilvusIndex(settings.milvus, collection, dimensions, milvus_access(settings))
    from offermatch.services.candidates.faiss_index import FaissIndex

    return FaissIndex(dimensions, head, index_file(location))
