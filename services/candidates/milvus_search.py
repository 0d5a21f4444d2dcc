"""A search of a Milvus collection, cut into requests that the server allows."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pymilvus import MilvusClient, MilvusException

from offermatch.services.candidates.milvus_connection import TIMEOUT_SECONDS
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

CLUSTERS = 128  # in each segment
PROBED_CLUSTERS = 40  # with full effort
MEASURED_FOR_EACH_HIT, LEAST_MEASURED = 4, 40
LEAST_HNSW_CANDIDATES = 128

# Milvus has no call that returns its limits. It states each one when a request exceeds it.
_LIMIT = re.compile(r"\b(nq|topk) \[\d+\] is invalid.*?should be in range \[1, ([1-9]\d*)\]")
_MEANINGS = {"nq": "vectors in a search", "topk": "hits for a vector"}

log = logging.getLogger("offermatch.milvus")


@dataclass
class MilvusSearch:
    collection: str
    limits: dict[str, int] = field(default_factory=dict)  # those that the server has stated so far

    def __call__(
        self, client: MilvusClient, vectors: Vectors, count: int, written_at: int = 0, effort: float = 1.0
    ) -> tuple[Vectors, Entries]:
        """It sees every write up to the server's timestamp `written_at`, or every write so far if that is 0."""
        cosines = np.full((len(vectors), count), -1, np.float32)
        entries = np.full((len(vectors), count), NO_ENTRY, np.int64)
        row = 0
        while row < len(vectors):
            queries = vectors[row : row + self.limits.get("nq", len(vectors))]
            asked = {"nq": len(queries), "topk": min(count, self.limits.get("topk", count))}
            try:
                replies = self._request(client, queries, asked["topk"], written_at, effort)
            except MilvusException as error:
                stated = _LIMIT.search(error.message)
                if not stated or int(stated[2]) >= asked[stated[1]]:
                    raise
                self.limits[stated[1]] = int(stated[2])
                log.info("Milvus allows %s %s", stated[2], _MEANINGS[stated[1]])
                continue
            for at, hits in enumerate(replies, row):
                cosines[at, : len(hits)], entries[at, : len(hits)] = hits.distances, hits.ids
            row += len(queries)
        return cosines, entries

    def described_limits(self) -> list[str]:
        return [f"at most {limit:,} {_MEANINGS[name]}" for name, limit in sorted(self.limits.items())]

    def _request(self, client: MilvusClient, queries: Vectors, count: int, written_at: int, effort: float) -> Any:
        # An indexed segment rejects a search that considers fewer candidates than it must return.
        parameters = {
            "nprobe": max(round(effort * PROBED_CLUSTERS), 1),
            "reorder_k": max(LEAST_MEASURED, MEASURED_FOR_EACH_HIT * count),
            "ef": max(LEAST_HNSW_CANDIDATES, count),  # for an HNSW collection
        }
        return client.search(
            self.collection,
            list(queries),
            limit=count,
            search_params={"metric_type": "IP", "params": parameters},
            # Whichever replica answers waits until it has read the log up to that timestamp.
            consistency_level="Customized" if written_at else "Strong",
            guarantee_timestamp=written_at,
            timeout=TIMEOUT_SECONDS,
        )
