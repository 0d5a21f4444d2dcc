"""Picks a side of each port. A server's client is imported only if it is used."""

from pathlib import Path

from offermatch.services.domain.changes import Head
from offermatch.services.domain.ports import Network, VectorIndex
from offermatch.services.runtime.settings import Settings


def open_network(settings: Settings, file: Path, fingerprint: str) -> Network:
    if settings.triton:
        from offermatch.services.encoding.triton_network import TritonNetwork

        return TritonNetwork(settings.triton, fingerprint)
    from offermatch.services.encoding.onnx_network import OnnxNetwork

    return OnnxNetwork(file)


def open_index(settings: Settings, collection: str, dimensions: int, location: str, head: Head) -> VectorIndex:
    if settings.milvus:
        from offermatch.services.candidates.milvus_index import MilvusIndex

        return MilvusIndex(settings.milvus, collection, dimensions)
    from offermatch.services.candidates.faiss_index import FaissIndex

    return FaissIndex(dimensions, head, None if "://" in location else Path(f"{location}.index"))
