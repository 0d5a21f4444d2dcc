"""A text as the set of its hashed character 3- and 4-grams, for a whole batch at once."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

BUCKET_BITS = 17
BUCKETS = 1 << BUCKET_BITS
DIMENSIONS = 256
LONGEST_TEXT = 300
_GOLDEN, _ONES = 0x9E3779B1, 0xFFFFFFFF
_SPACE = ord(" ")

Grams = TypeVar("Grams", int, NDArray[Any])


def bucket_of_gram(gram: Grams) -> Grams:
    """Of up to four letters in 32 bits, the first lowest."""
    mixed = gram * _GOLDEN & _ONES
    bucket: Grams = ((mixed ^ mixed >> 15) * _GOLDEN & _ONES) >> 32 - BUCKET_BITS
    return bucket


def ngram_buckets(texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Row and bucket of each distinct n-gram, sorted. N-grams stay inside a word and its two spaces."""
    padded = [f" {text[:LONGEST_TEXT]} " for text in texts]
    letters = np.frombuffer(("".join(padded) + "   ").encode("ascii"), np.uint8).astype(np.uint32)
    rows = np.repeat(np.arange(len(texts), dtype=np.int64), [len(text) for text in padded])
    first, second, third, fourth = (letters[shift : len(rows) + shift] for shift in range(4))
    three = first | second << 8 | third << 16
    in_three = second != _SPACE
    in_four = in_three & (third != _SPACE)
    buckets = bucket_of_gram(np.concatenate([three[in_three], (three | fourth << 24)[in_four]]))
    cells = np.sort(np.concatenate([rows[in_three], rows[in_four]]) << BUCKET_BITS | np.maximum(buckets, 1))
    cells = cells[np.diff(cells, prepend=-1) != 0]
    return cells >> BUCKET_BITS, cells & BUCKETS - 1


def tokens(texts: Sequence[str]) -> NDArray[np.int32]:
    """One row of buckets for each text. Bucket 0 is padding."""
    rows, buckets = ngram_buckets(texts)
    counts = np.bincount(rows, minlength=len(texts))
    table = np.zeros((len(texts), counts.max(initial=1)), np.int32)
    table[np.arange(table.shape[1]) < counts[:, None]] = buckets
    return table
