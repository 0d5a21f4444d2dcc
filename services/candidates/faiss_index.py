"""The vector index in this process."""

import threading
import uuid
from pathlib import Path

import faiss
import numpy as np

from offermatch.services.candidates.pictured_index import first_id
from offermatch.services.domain.changes import Head
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

LINKS = 16
BUILD_BREADTH = 48
SEARCH_BREADTH = 64


class FaissIndex:
    """An HNSW graph, saved on closing. After a crash the file is old or missing, and the indexer adds the rest."""

    def __init__(self, dimensions: int, head: Head | None = None, path: Path | None = None) -> None:
        self._path, self._dimensions = path, dimensions
        self._lock = threading.Lock()
        self._changed = False
        if not (path and head and self._load(path, head)):
            self.clear()

    def clear(self) -> None:
        with self._lock:
            self._id = uuid.uuid4().hex
            self._graph = faiss.IndexHNSWSQ(
                self._dimensions, faiss.ScalarQuantizer.QT_fp16, LINKS, faiss.METRIC_INNER_PRODUCT
            )
            self._graph.hnsw.efConstruction = BUILD_BREADTH
            self._entries: Entries = np.empty(0, np.int64)  # by position in the graph, rising
            self._live = np.empty(0, bool)  # HNSW cannot forget a vector

    def _load(self, path: Path, head: Head) -> bool:
        try:
            with path.open("rb") as file:
                index_id, self._entries, self._live = (np.load(file) for _ in range(3))
                self._id, self._graph = str(index_id), faiss.read_index(faiss.PyCallbackIOReader(file.read))
        except (OSError, ValueError, EOFError, RuntimeError):
            return False
        # The file may be another catalog's, or newer than a catalog restored from a backup.
        return self._id == first_id(head) and self._newest() <= head.last_entry

    def reach(self, head: Head) -> tuple[str, int]:
        return self._id, min(head.watermark, self._newest()) if first_id(head) == self._id else 0

    def _newest(self) -> int:
        return int(self._entries[-1]) if len(self._entries) else 0

    def add(self, entries: Entries, vectors: Vectors) -> None:
        with self._lock:
            new = entries > self._newest()
            faiss.omp_set_num_threads(1)  # several threads would build another graph on each run
            self._graph.add(vectors[new])
            self._entries = np.concatenate([self._entries, entries[new]])
            self._live = np.concatenate([self._live, np.ones(new.sum(), bool)])
            self._changed = True

    def remove(self, entries: Entries) -> None:
        with self._lock:
            positions = np.searchsorted(self._entries, entries)
            inside = positions < len(self._entries)
            self._live[positions[inside][self._entries[positions[inside]] == entries[inside]]] = False
            self._changed = True

    def sync(self) -> None:
        """Writes show at once."""

    def search(self, vectors: Vectors, count: int) -> tuple[Vectors, Entries]:
        with self._lock:
            live = np.packbits(self._live, bitorder="little")
            options = faiss.SearchParametersHNSW(efSearch=SEARCH_BREADTH, sel=faiss.IDSelectorBitmap(live))
            cosines, positions = self._graph.search(vectors, count, params=options)
            entries = np.full(positions.shape, NO_ENTRY, np.int64)
            entries[positions >= 0] = self._entries[positions[positions >= 0]]
            return cosines, entries

    def close(self) -> None:
        with self._lock:
            if self._path and self._changed:
                draft = self._path.with_suffix(".part")
                with draft.open("wb") as file:
                    for array in (self._id, self._entries, self._live):
                        np.save(file, array)
                    faiss.write_index(self._graph, faiss.PyCallbackIOWriter(file.write))
                draft.replace(self._path)
                self._changed = False
