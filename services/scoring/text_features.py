"""What one title has that the other lacks: words, numbers and model codes."""

from collections.abc import Sequence
from functools import lru_cache
from string import ascii_lowercase

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein, Postfix, Prefix
from rapidfuzz.process import cpdist
from scipy import sparse

from offermatch.services.attributes.text import without_umlauts
from offermatch.services.domain.offers import Reading
from offermatch.services.encoding.ngrams import ngram_buckets
from offermatch.services.scoring.terms import Column, Indices, PerPair, Terms, contains, spread, texts
from offermatch.services.scoring.wording import Side, wording_of
from offermatch.services.scoring.words import WordWeights, hashed

_WORD_KINDS = ("words", "letters", "figures", "codewords")
SKETCH = 512  # dimensions
_LEADING = 3  # brand and series usually come first
_LETTERS = str.maketrans("", "", ascii_lowercase)


def _kind(word: str) -> int:
    if word.isalpha():
        return 0 if len(word) > 2 else 1
    return 2 if word.isdecimal() else 3


def _stem(word: str) -> str:
    """Short enough to survive a plural, a case ending or a cut-off title."""
    return word[: max(4, len(word) - 2)] if word.isalpha() else word.replace(".", "").replace(",", "")


@lru_cache(maxsize=1 << 16)
def _described(word: str) -> tuple[int, str, str]:
    return _kind(word), _stem(word), without_umlauts(_stem(word))


class Titles:
    """The readings of a batch, laid out for comparison. Pairs are two arrays of positions among them."""

    def __init__(self, readings: Sequence[Reading], weights: WordWeights) -> None:
        self._words = Terms([reading.words for reading in readings])
        self._numbers = Terms([reading.numbers for reading in readings])
        self._plain_numbers = np.fromiter((reading.plain_numbers for reading in readings), np.int64)
        self._codes = Terms([reading.codes for reading in readings])
        self._text = texts(reading.text for reading in readings)
        self._squashed = texts(reading.squashed for reading in readings)
        self._detail = texts(reading.detail for reading in readings)
        self._hashes = hashed(self._words.spellings)
        self._weights = weights.of(self._hashes)
        kinds, stems, plain_stems = (
            zip(*map(_described, self._words.spellings), strict=True) if len(self._weights) else ((),) * 3
        )
        self._kinds, self._stems, self._plain_stems = np.array(kinds, np.int64), texts(stems), texts(plain_stems)
        self._plain = texts(map(without_umlauts, self._squashed))
        # Without their last letters, which are often a region's or a colour's.
        self._trunks = texts(code.rstrip(ascii_lowercase) for code in self._codes.spellings)
        self._trunk_lengths = np.fromiter(map(len, self._trunks), np.int64)
        self._code_digits = texts(code.translate(_LETTERS) for code in self._codes.spellings)

    def side(self, own: Indices, other: Indices) -> Side:
        words = self._word_side(own, other)
        return Side(words.columns | self._number_side(own, other) | self._code_side(own, other), words.wording)

    def _word_side(self, own: Indices, other: Indices) -> Side:
        pair, place, word = self._words.of(own)
        each, weight, kind = PerPair(pair, len(own)), self._weights[word], self._kinds[word]
        unequal = ~self._words.held_by(other[pair], word)
        # A longer word may hide in the other's spelling: "cybershot" in "cyber shot".
        missing = unequal.copy()
        probed = np.flatnonzero(unequal & (self._words.lengths[word] > 2))
        missing[probed] = ~contains(self._plain[other[pair[probed]]], self._plain_stems[word[probed]])
        undescribed = missing.copy()
        probed = probed[missing[probed]]
        undescribed[probed] = ~contains(self._detail[other[pair[probed]]], self._stems[word[probed]])
        total = each.total(weight) + 1e-6
        columns = {
            "weight": total,
            "found_weight": each.total(weight * ~missing),
            "found_rarest": each.highest(weight * ~missing),
            "lacks_share": each.total(weight * missing) / total,
            "lacks_exact_share": each.total(weight**2 * unequal) / (each.total(weight**2) + 1e-6),
            "lacks_anywhere_share": each.total(weight * undescribed) / total,
            "lacks_rarest": each.highest(weight * missing),
            "lacks_leading": each.total(weight * (missing & (place < _LEADING))),
            "lacks_first": each.total(missing & (place == 0)),
            **{f"lacks_{name}": each.total(weight * (missing & (kind == at))) for at, name in enumerate(_WORD_KINDS)},
        }
        return Side(columns, wording_of(pair, self._hashes[word], missing))

    def _number_side(self, own: Indices, other: Indices) -> dict[str, Column]:
        pair, place, number = self._numbers.of(own)
        each, length = PerPair(pair, len(own)), self._numbers.lengths[number]
        found = self._numbers.held_by(other[pair], number)
        # A quantity's digits are no loss: the other may give it in another unit.
        missing = ~found & (place < self._plain_numbers[own][pair])
        return {
            "found_digits": each.total(length * found),
            "lacks_numbers": each.total(missing),
            "lacks_longest_number": each.highest(length * missing),
        }

    def _code_side(self, own: Indices, other: Indices) -> dict[str, Column]:
        pair, _, code = self._codes.of(own)
        each, length, spelling = PerPair(pair, len(own)), self._codes.lengths[code], self._codes.spellings[code]
        found = contains(self._squashed[other[pair]], spelling)
        found |= (length > 4) & contains(self._detail[other[pair]], spelling)
        trunk_found = contains(self._squashed[other[pair]], self._trunks[code]) * self._trunk_lengths[code]
        return {
            "codes": self._codes.counts[own],
            "found_longest_code": each.highest(length * found),
            "found_longest_trunk": each.highest(trunk_found),
            "lacks_codes": each.total(~found),
            "lacks_longest_code": each.highest(length * ~found),
        }

    def likeness(self, left: Indices, right: Indices) -> dict[str, Column]:
        ours, theirs = self._text[left].tolist(), self._text[right].tolist()
        return {
            "like_ngrams": self._ngram_cosines(left, right),
            "like_order": cpdist(ours, theirs, scorer=fuzz.ratio),
            "like_start": cpdist(ours, theirs, scorer=Prefix.similarity),
        } | self._closest_codes(left, right)

    def _ngram_cosines(self, left: Indices, right: Indices) -> Column:
        """As the encoder's, but weighed by this catalog's words, and never fitted to the pairs that train the trees."""
        words, buckets = ngram_buckets(self._words.spellings.tolist())
        signed = np.where(buckets & SKETCH, self._weights[words], -self._weights[words]).astype(np.float32)
        of_words = sparse.csr_array((signed, (words, buckets % SKETCH)), shape=(len(self._weights), SKETCH))
        vectors = (self._words.table() @ of_words).toarray()
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-6
        cosines: Column = np.einsum("ij,ij->i", vectors[left], vectors[right]) / (lengths[left] * lengths[right])
        return cosines

    def _closest_codes(self, left: Indices, right: Indices) -> dict[str, Column]:
        """How the two most alike codes of a pair differ; NaN unless both sides have one."""
        pair, _, ours = self._codes.of(left)
        outer, _, theirs = self._codes.of(right[pair])
        pair, ours = pair[outer], ours[outer]
        a, b = self._codes.spellings[ours].tolist(), self._codes.spellings[theirs].tolist()
        edits, prefix, suffix = (
            cpdist(a, b, scorer=scorer, dtype=np.int64)
            for scorer in (Levenshtein.distance, Prefix.similarity, Postfix.similarity)
        )
        lengths = np.stack([self._codes.lengths[ours], self._codes.lengths[theirs]])
        shorter, longer = lengths.min(axis=0), lengths.max(axis=0)
        described = {
            "code_kept": longer - edits,
            "code_edits": edits,
            "code_replaced": edits - (longer - shorter),
            "code_prefix": prefix,
            "code_suffix": suffix,
            "code_rest": shorter - prefix,
            "code_same_digits": self._code_digits[ours] == self._code_digits[theirs],
        }
        # Every column takes part in the order, so that a tie falls the same way from either side.
        order = np.lexsort([*list(described.values())[:0:-1], edits - longer, pair])
        closest = order[spread(np.bincount(pair, minlength=len(left)))[1] == 0]
        columns = {name: np.full(len(left), np.nan) for name in described}
        for name, values in described.items():
            columns[name][pair[closest]] = values[closest]
        return columns
