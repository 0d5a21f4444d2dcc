"""What the classifier sees of a title: hashed n-grams, words and pairs of them, and how a brand's codes begin."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from offermatch.services.attributes.tagging.arrays import Floats
from offermatch.services.domain.offers import Extraction
from offermatch.services.encoding.ngrams import BUCKETS, ngram_buckets

Sparse = Any

FEATURES = 3 * BUCKETS
MOST_WORDS, MOST_CODES = 40, 2
_SHAPE = str.maketrans("123456789", "0" * 9)


def present(extractions: Sequence[Extraction]) -> Sparse:
    """A row for each extraction, with a one for each of its features."""
    rows, buckets = ngram_buckets([extraction.text for extraction in extractions])
    terms = list(map(_terms, extractions))
    hashed = np.fromiter(map(crc32, map(str.encode, chain.from_iterable(terms))), np.int64)
    rows = np.concatenate([rows, np.repeat(np.arange(len(terms)), list(map(len, terms)))])
    columns = np.concatenate([buckets, BUCKETS + hashed % (FEATURES - BUCKETS)])
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(extractions), FEATURES))


def weighted(features: Sparse, rarity: Floats) -> Sparse:
    """Rows of unit length. What training never saw counts in the length, so a strange title says little."""
    values = rarity[features.indices]
    rows = np.repeat(np.arange(features.shape[0]), np.diff(features.indptr))
    lengths = np.sqrt(np.bincount(rows, values * values))
    return csr_array(((values / lengths[rows]).astype(np.float32), features.indices, features.indptr), features.shape)


def _terms(extraction: Extraction) -> list[str]:
    words = extraction.text.split()[:MOST_WORDS]
    terms = [*words, *map(" ".join, pairwise(words))]
    maker = words[0] if words else ""
    for code in extraction.codes[:MOST_CODES]:
        shape = code.translate(_SHAPE)
        terms += [f"{maker}:{code[:length]}" for length in range(1, 6)]
        terms += [f"{maker}#{shape[:4]}", f"{maker}#{shape}", f"#{shape}"]
    return terms
