"""Which numbers and model codes of one title the other has, and how its closest code differs."""

import numpy as np

from offermatch.services.loops import loop, step
from offermatch.services.scoring.terms import Indices, Letters, Table, Terms, Texts, contains, holds, is_letter

NUMBER_COLUMNS = ("found_digits", "lacks_numbers", "lacks_longest_number")
CODE_COLUMNS = ("codes", "found_longest_code", "found_longest_trunk", "lacks_codes", "lacks_longest_code")
CLOSEST_COLUMNS = tuple(
    f"code_{name}" for name in ("kept", "edits", "replaced", "prefix", "suffix", "rest", "same_digits")
)
_NONE = -1


@loop
def compare_numbers(numbers: Terms, plain_counts: Indices, own: Indices, other: Indices) -> Table:
    _, bounds, hashes, held = numbers
    table = np.empty((len(own), len(NUMBER_COLUMNS)))
    for side in range(len(own)):
        digits = lacks = longest = 0
        for number in range(held[own[side]], held[own[side] + 1]):
            length = bounds[number + 1] - bounds[number]
            if holds(hashes, held, other[side], hashes[number]):
                digits += length
            # A quantity's digits are no loss: the other may give it in another unit.
            elif number - held[own[side]] < plain_counts[own[side]]:
                lacks, longest = lacks + 1, max(longest, length)
        table[side, 0], table[side, 1], table[side, 2] = digits, lacks, longest
    return table


@loop
def compare_codes(codes: Terms, squashed: Texts, detail: Texts, own: Indices, other: Indices) -> Table:
    letters, bounds, _, held = codes
    table = np.empty((len(own), len(CODE_COLUMNS)))
    for side in range(len(own)):
        first, last = held[own[side]], held[own[side] + 1]
        found = found_trunk = lacks = longest = 0
        for code in range(first, last):
            start, length = bounds[code], bounds[code + 1] - bounds[code]
            if contains(squashed.letters, squashed.bounds, other[side], letters, start, length) or (
                length > 4 and contains(detail.letters, detail.bounds, other[side], letters, start, length)
            ):
                found = max(found, length)
            else:
                lacks, longest = lacks + 1, max(longest, length)
            while length and is_letter(letters[start + length - 1]):  # often a region's or a colour's
                length -= 1
            if contains(squashed.letters, squashed.bounds, other[side], letters, start, length):
                found_trunk = max(found_trunk, length)
        for column, value in enumerate((last - first, found, found_trunk, lacks, longest)):
            table[side, column] = value
    return table


@loop
def closest_codes(codes: Terms, left: Indices, right: Indices) -> Table:
    """NaN unless both sides have one. Every column takes part in the choice, so a tie falls alike from either side."""
    letters, bounds, _, held = codes
    table = np.full((len(left), len(CLOSEST_COLUMNS)), np.nan)
    row = np.empty(len(letters) + 1, np.int64)
    for pair in range(len(left)):
        closest = (1, _NONE, 0, 0, 0, 0, 0)
        for ours in range(held[left[pair]], held[left[pair] + 1]):
            for theirs in range(held[right[pair]], held[right[pair] + 1]):
                a, a_end, b, b_end = bounds[ours], bounds[ours + 1], bounds[theirs], bounds[theirs + 1]
                shorter, longer = min(a_end - a, b_end - b), max(a_end - a, b_end - b)
                prefix = suffix = 0
                while prefix < shorter and letters[a + prefix] == letters[b + prefix]:
                    prefix += 1
                while suffix < shorter and letters[a_end - 1 - suffix] == letters[b_end - 1 - suffix]:
                    suffix += 1
                edits = _edits(letters, a + prefix, a_end, b + prefix, b_end, row)
                digits = _same_digits(letters, a, a_end, b, b_end)
                replaced = edits - (longer - shorter)
                these = (edits - longer, edits, replaced, prefix, suffix, shorter - prefix, digits)
                if these < closest:
                    closest = these
        if closest[1] != _NONE:
            for column, value in enumerate(closest):
                table[pair, column] = value if column else -value
    return table


@step
def _edits(letters: Letters, a: int, a_end: int, b: int, b_end: int, row: Indices) -> int:
    """Levenshtein's distance."""
    for at in range(b_end - b + 1):
        row[at] = at
    for done in range(a_end - a):
        diagonal, row[0] = row[0], done + 1
        for at in range(b_end - b):
            replacing = diagonal + (letters[a + done] != letters[b + at])
            diagonal, row[at + 1] = row[at + 1], min(replacing, row[at] + 1, row[at + 1] + 1)
    return int(row[b_end - b])


@step
def _same_digits(letters: Letters, a: int, a_end: int, b: int, b_end: int) -> int:
    while True:
        while a < a_end and is_letter(letters[a]):
            a += 1
        while b < b_end and is_letter(letters[b]):
            b += 1
        if a == a_end or b == b_end or letters[a] != letters[b]:
            return int(a == a_end and b == b_end)
        a, b = a + 1, b + 1
