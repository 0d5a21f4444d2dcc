"""The cosine of two titles' n-grams: as the encoder's, but weighed by this catalog's words, and never fitted."""

import numpy as np
from numpy.typing import NDArray

from offermatch.services.encoding.ngrams import LONGEST_TEXT, bucket_of_gram
from offermatch.services.loops import loop, step
from offermatch.services.scoring.terms import Indices, Letters, Terms

SKETCH = 512  # dimensions
_SPACE = ord(" ")
step(bucket_of_gram)


@loop
def ngram_cosines(words: Terms, weights: NDArray[np.float64], left: Indices, right: Indices) -> NDArray[np.float64]:
    letters, bounds, _, held = words
    # Each offer's sketch is sparse: a slot and a signed weight for each distinct n-gram of each word.
    buckets, values = np.empty(2 * len(letters), np.int64), np.empty(2 * len(letters))
    ends, lengths, dense = np.zeros(len(held), np.int64), np.empty(len(held) - 1), np.zeros(SKETCH)
    for offer in range(len(held) - 1):
        end = ends[offer]
        for word in range(held[offer], held[offer + 1]):
            start, end = end, _add_buckets(letters, bounds[word], bounds[word + 1], buckets, end)
            for at in range(start, end):
                values[at] = weights[word] if buckets[at] & SKETCH else -weights[word]
                buckets[at] &= SKETCH - 1
        ends[offer + 1] = end
        lengths[offer] = np.sqrt(abs(_product(buckets, values, ends, offer, offer, dense))) + 1e-6
    cosines = np.empty(len(left))
    for pair in range(len(left)):
        one, other = left[pair], right[pair]
        cosines[pair] = _product(buckets, values, ends, one, other, dense) / (lengths[one] * lengths[other])
    return cosines


@step
def _add_buckets(letters: Letters, start: int, end: int, buckets: Indices, first: int) -> int:
    """Those of one word between two spaces, from `first` on. Returns where they end."""
    end, window, last = min(end, start + LONGEST_TEXT), _SPACE << 24, first
    for at in range(start, end + 1):
        window = window >> 8 | (int(letters[at]) if at < end else _SPACE) << 24
        for size in range(min(at - start, 2)):
            bucket, known = bucket_of_gram(window if size else window >> 8), False
            for earlier in range(first, last):
                known |= buckets[earlier] == bucket
            if not known:
                buckets[last], last = bucket, last + 1
    return last


@step
def _product(
    slots: Indices, values: NDArray[np.float64], ends: Indices, one: int, other: int, dense: NDArray[np.float64]
) -> float:
    total = 0.0
    for at in range(ends[one], ends[one + 1]):
        dense[slots[at]] += values[at]
    for at in range(ends[other], ends[other + 1]):
        total += dense[slots[at]] * values[at]
    dense[:] = 0
    return total
