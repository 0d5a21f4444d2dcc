"""The vector index in this process.

Titles' vectors are spread too evenly for a graph, which at 200,000 offers misses one partner in seven. So their signs
are scanned, 32 vectors at a time, and the best few are measured exactly. A large index scans only its nearest clusters.
"""

import math
import threading
import uuid
from itertools import product
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from offermatch.services.candidates.pictured_index import first_id
from offermatch.services.domain.changes import Head
from offermatch.services.domain.offers import Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

ALWAYS_SCANNED, SHARE_SCANNED = 25_000, 0.18  # for each search: so many vectors, and this share of all
MEASURED = 4  # for each that is asked for
CLUSTERED_FROM = 40_000
SHARED_FROM = 200_000  # a search then takes longer than the rest of a batch, and gets every core
_SAMPLE = 40  # vectors for each cluster, to place it
_AT_ONCE = _ROOM = 16_384
_CORES = faiss.omp_get_max_threads()
_COSINE = faiss.METRIC_INNER_PRODUCT
_SIGNS = np.array(list(product((-1, 1), repeat=4)), np.float32)


class FaissIndex:
    """Saved on closing. After a crash the file is old or missing, and the indexer adds the rest."""

    large_from = 800_000

    def __init__(self, dimensions: int, head: Head | None = None, path: Path | None = None) -> None:
        self._path, self._width = path, -(-dimensions // 8) * 8
        self._lock = threading.Lock()
        self._changed = False
        self.clear()
        if path and head and not self._load(path, head):
            self.clear()

    def clear(self) -> None:
        with self._lock:
            self._id, self._newest, self._laid_out = uuid.uuid4().hex, 0, 0
            self._exact = faiss.IndexScalarQuantizer(self._width, faiss.ScalarQuantizer.QT_fp16, _COSINE)
            self._signs = _sign_index(np.zeros((1, self._width), np.float32))
            self._entries: Entries = np.empty(0, np.int64)  # by position, rising
            self._live = np.empty(0, bool)

    def _load(self, path: Path, head: Head) -> bool:
        try:
            with path.open("rb") as file:
                index_id, self._entries, self._live, counts = (np.load(file) for _ in range(4))
                self._id, (self._newest, self._laid_out) = str(index_id), counts.tolist()
                self._signs = faiss.read_index(faiss.PyCallbackIOReader(file.read))
                # With room to spare, or the first new entry would have all the others copied.
                for count in (len(self._entries) + _ROOM, len(self._entries)):
                    self._exact.codes.resize(count * self._exact.code_size)
                self._exact.ntotal = len(self._entries)
                if file.readinto(vectors := self._exact_bytes()) != len(vectors) or file.read(1):
                    return False
        except (OSError, ValueError, EOFError, RuntimeError):
            return False
        # The file may be another catalog's, or newer than a catalog restored from a backup.
        return self._id == first_id(head) and self._newest <= head.last_entry

    def _exact_bytes(self) -> memoryview:
        codes = self._exact.codes
        return memoryview(faiss.rev_swig_ptr(codes.data(), codes.size()) if codes.size() else bytearray())

    def reach(self, head: Head) -> tuple[str, int]:
        return self._id, min(head.watermark, self._newest) if first_id(head) == self._id else 0

    def add(self, entries: Entries, vectors: Vectors) -> None:
        with self._lock:
            faiss.omp_set_num_threads(1)
            new = entries > self._newest
            for part in (self._exact, self._signs):
                part.add(self._widened(vectors[new]))
            self._entries = np.concatenate([self._entries, entries[new]])
            self._live = np.concatenate([self._live, np.ones(new.sum(), bool)])
            self._newest, self._changed = int(entries.max(initial=self._newest)), True
            if len(self._entries) >= max(2 * self._laid_out, CLUSTERED_FROM):
                self._lay_out()

    def _lay_out(self) -> None:
        """Forgets what was removed, and clusters the rest anew."""
        self._exact.remove_ids(faiss.IDSelectorBatch(np.flatnonzero(~self._live)))
        self._entries, self._live = self._entries[self._live], self._live[self._live]
        self._laid_out = count = len(self._entries)
        centres = np.zeros((1, self._width), np.float32)
        if count > ALWAYS_SCANNED:
            clusters = faiss.Kmeans(self._width, math.isqrt(count), niter=6, spherical=True, min_points_per_centroid=1)
            sample = np.linspace(0, count - 1, _SAMPLE * clusters.k, dtype=np.int64)
            clusters.train(self._exact.reconstruct_batch(sample))
            centres = clusters.centroids
        self._signs = _sign_index(centres)
        for start in range(0, count, _AT_ONCE):
            self._signs.add(self._exact.reconstruct_n(start, min(_AT_ONCE, count - start)))

    def remove(self, entries: Entries) -> None:
        with self._lock:
            positions = np.searchsorted(self._entries, entries)
            inside = positions < len(self._entries)
            self._live[positions[inside][self._entries[positions[inside]] == entries[inside]]] = False
            self._changed = True

    def sync(self) -> int:
        """Writes show at once."""
        return 0

    def search(self, vectors: Vectors, count: int, effort: float = 1.0) -> tuple[Vectors, Entries]:
        with self._lock:
            faiss.omp_set_num_threads(_CORES if len(self._entries) >= SHARED_FROM else 1)
            share = min(effort * SHARE_SCANNED + ALWAYS_SCANNED / max(len(self._entries), 1), 1)
            live = faiss.IDSelectorBitmap(np.packbits(self._live, bitorder="little"))
            scan = faiss.SearchParametersIVF(nprobe=math.ceil(share * self._signs.nlist), sel=live)
            options = faiss.IndexRefineSearchParameters(k_factor=MEASURED, base_index_params=scan)
            both = faiss.IndexRefine(self._signs, self._exact)
            cosines, positions = both.search(self._widened(vectors), count, params=options)
            entries = np.full(positions.shape, NO_ENTRY, np.int64)
            entries[positions >= 0] = self._entries[positions[positions >= 0]]
            return cosines, entries

    def _widened(self, vectors: Vectors) -> Vectors:
        return np.pad(vectors, ((0, 0), (0, self._width - vectors.shape[1])))

    def close(self) -> None:
        with self._lock:
            if self._path and self._changed:
                draft = self._path.with_suffix(".part")
                with draft.open("wb") as file:
                    for array in (self._id, self._entries, self._live, [self._newest, self._laid_out]):
                        np.save(file, array)
                    faiss.write_index(self._signs, faiss.PyCallbackIOWriter(file.write))
                    file.write(self._exact_bytes())
                draft.replace(self._path)
                self._changed = False


def _sign_index(centres: Vectors) -> Any:
    """A product quantizer whose 16 codes are the signs of four dimensions, so that it needs no training."""
    clusters, width = centres.shape
    nearest = faiss.IndexFlatIP(width)
    nearest.add(centres)
    index = faiss.IndexIVFPQFastScan(nearest, width, clusters, width // 4, 4, _COSINE)
    faiss.copy_array_to_vector(np.tile(_SIGNS.ravel(), width // 4), index.pq.centroids)
    index.by_residual, index.is_trained = False, True
    return index
