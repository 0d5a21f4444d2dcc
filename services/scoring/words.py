"""How telling each word is. A model brings a prior, and the catalog's own titles soon outweigh it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Extraction

BUCKETS = 1 << 18
PRIOR_TITLES = 500  # how many of the catalog's titles the prior is worth
RAREST = 1 / 5_000  # so that weights mean the same in a small catalog as in a large one


def hashed(words: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(crc32, map(str.encode, words)), np.int64)


def _buckets(extractions: Sequence[Extraction]) -> NDArray[np.int64]:
    return hashed(chain.from_iterable([extraction.words for extraction in extractions])) % BUCKETS


def count_words(extractions: Sequence[Extraction]) -> NDArray[np.int64]:
    return np.bincount(_buckets(extractions), minlength=BUCKETS)


@dataclass(frozen=True)
class WordWeights:
    prior: NDArray[np.float32]  # the share of titles that hold each bucket
    counts: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(BUCKETS, np.uint32))
    titles: int = 0

    def including(self, extractions: Sequence[Extraction]) -> Self:
        if not extractions:
            return self
        counts = self.counts.copy()
        np.add.at(counts, _buckets(extractions), np.uint32(1))
        return type(self)(self.prior, counts, self.titles + len(extractions))

    def of(self, hashes: NDArray[np.int64]) -> NDArray[np.float64]:
        buckets = hashes % BUCKETS
        share = (self.counts[buckets] + PRIOR_TITLES * self.prior[buckets]) / (self.titles + PRIOR_TITLES)
        weights: NDArray[np.float64] = np.log(1.01 / np.minimum(share + RAREST, 1))
        return weights
