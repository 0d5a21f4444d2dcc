"""Which words of one title the other has, and how much they weigh."""

import numpy as np
from numpy.typing import NDArray

from offermatch.services.loops import loop, step
from offermatch.services.scoring.terms import (
    Indices,
    Letters,
    Table,
    Terms,
    Texts,
    contains,
    holds,
    is_digit,
    is_letter,
)
from offermatch.services.scoring.wording import Wording, bucket_of

WORD_COLUMNS = (
    *("weight", "found_weight", "found_rarest", "lacks_share", "lacks_exact_share", "lacks_anywhere_share"),
    *("lacks_rarest", "lacks_leading", "lacks_first", "lacks_words", "lacks_letters", "lacks_figures"),
    "lacks_codewords",
)
_WORD, _LETTERS, _FIGURE, _CODEWORD = range(WORD_COLUMNS.index("lacks_words"), len(WORD_COLUMNS))
_LEADING = 3  # brand and series usually come first
_A, _E, _O, _U, _DOT, _COMMA = b"aeou.,"


@loop
def compare_words(
    words: Terms, weights: NDArray[np.float64], plain: Texts, detail: Texts, own: Indices, other: Indices
) -> tuple[Table, Wording]:
    """`plain` is each title squashed, without umlauts."""
    letters, bounds, hashes, held = words
    table, said = np.zeros((len(own), len(WORD_COLUMNS))), 0
    size = (held[own + 1] - held[own]).sum()
    sides, buckets = np.empty(size, np.int64), np.empty(size, np.int64)
    stem = np.empty(len(letters), np.uint8)
    for side in range(len(own)):
        total = squares = found = found_rarest = lacks = unequal = undescribed = rarest = leading = first = 0.0
        for word in range(held[own[side]], held[own[side] + 1]):
            weight, start, end, missing = weights[word], bounds[word], bounds[word + 1], False
            total, squares = total + weight, squares + weight * weight
            if not holds(hashes, held, other[side], hashes[word]):
                unequal += weight * weight
                kind = _kind(letters, start, end)
                # A longer word may hide in the other's spelling: "cybershot" in "cyber shot".
                probed, length = end - start > 2, _stem(letters, start, end, kind, True, stem)
                missing = not (probed and contains(plain.letters, plain.bounds, other[side], stem, 0, length))
            if missing:
                place, length = word - held[own[side]], _stem(letters, start, end, kind, False, stem)
                described = probed and contains(detail.letters, detail.bounds, other[side], stem, 0, length)
                lacks, rarest = lacks + weight, max(rarest, weight)
                undescribed += 0.0 if described else weight
                leading += weight if place < _LEADING else 0.0
                first += 1.0 if place == 0 else 0.0
                table[side, kind] += weight
            else:
                found, found_rarest = found + weight, max(found_rarest, weight)
            sides[said], buckets[said], said = side, bucket_of(hashes[word], int(missing)), said + 1
        total, squares = total + 1e-6, squares + 1e-6
        shares = (lacks / total, unequal / squares, undescribed / total)
        for column, value in enumerate((total, found, found_rarest, *shares, rarest, leading, first)):
            table[side, column] = value
    return table, Wording(sides, buckets)


@step
def _kind(letters: Letters, start: int, end: int) -> int:
    alphabetic = decimal = end > start
    for at in range(start, end):
        alphabetic &= is_letter(letters[at])
        decimal &= is_digit(letters[at])
    if alphabetic:
        return _WORD if end - start > 2 else _LETTERS
    return _FIGURE if decimal else _CODEWORD


@step
def _stem(letters: Letters, start: int, end: int, kind: int, plain: bool, stem: Letters) -> int:
    """Short enough to survive a plural, a case ending or a cut-off title. Returns its length."""
    length = before = 0
    for at in range(start, min(end, max(start + 4, end - 2)) if kind == _WORD else end):
        letter = int(letters[at])
        if letter != _DOT and letter != _COMMA:
            if not (plain and letter == _E and (before == _A or before == _O or before == _U)):  # noqa: SIM109
                stem[length], length = letter, length + 1
            before = letter
    return length
