"""How each token of an offer fares in the other offer of a pair: found, paraphrased, contradicted, or missing."""

import numpy as np
from numpy.typing import NDArray

from offermatch.services.loops import loop, step
from offermatch.services.scoring import tokens as token
from offermatch.services.scoring.terms import Indices, Letters, Texts, contains
from offermatch.services.scoring.tokens import (
    AMOUNT,
    DIGITS,
    GROUP,
    HASH,
    LENGTH,
    LOG_SCALE,
    MEANING,
    MEASURE,
    NUMERIC,
    SENSES,
    SHAPE,
    STEM,
    Tokens,
)

FULL = 255  # a sign runs from 0 to this
SIGNS = (
    *("side", "same", "synonym", "repeated", "same_context", "out_of_order", "contradicted", "topic_stated"),
    *("same_number", "near_number", "same_digits", "like_ends", "like_start", "extends", "is_extended"),
    *("one_edit", "abbreviates", "replaced", "longest_run", "same_stem", "crossed", "described"),
)
_SIDE, _SAME, _SYNONYM, _REPEATED, _CONTEXT, _OUT_OF_ORDER, _CONTRADICTED, _TOPIC_STATED = range(8)
_SAME_NUMBER, _NEAR_NUMBER, _SAME_DIGITS, _LIKE_ENDS, _LIKE_START, _EXTENDS, _IS_EXTENDED = range(8, 15)
_ONE_EDIT, _ABBREVIATES, _REPLACED, _LONGEST_RUN, _SAME_STEM, _CROSSED, _DESCRIBED = range(15, len(SIGNS))
_ROUNDING, _NEAR = 0.007 * LOG_SCALE, 0.025 * LOG_SCALE  # 1.6% and 6%
_MOST = 2 * token.LETTERS * token.LETTERS * 2  # letters of an offer, and so also tokens

Signs = NDArray[np.int32]


@loop
def align(
    tokens: Tokens, details: Texts, own: Signs, left: Indices, right: Indices, starts: Indices, out: Signs
) -> None:
    """From each pair's start, writes a row for each of its tokens: its `SIGNS`, and then its row of `own`."""
    rows, letters, held = tokens
    partners, text = np.empty((2, _MOST), np.int64), np.empty(_MOST, np.uint8)
    for pair in range(len(left)):
        _pair_up(rows, held[left[pair]], held[left[pair] + 1], held[right[pair]], held[right[pair] + 1], partners)
        at = starts[pair]
        for side in range(2):
            offer, other = (right[pair], left[pair]) if side else (left[pair], right[pair])
            first, count, start, end = held[offer], held[offer + 1] - held[offer], held[other], held[other + 1]
            ours, theirs, size, latest = partners[side], partners[1 - side], 0, -1
            for rival in range(start, end):
                for place in range(rows[rival, LENGTH]):
                    text[size], size = letters[rival, place], size + 1
            for place in range(count):
                this, partner, signs = first + place, ours[place], out[at]
                before = ours[place - 1] + 1 if place and ours[place - 1] >= 0 else -1 if place else 0
                after = end - start - 1 if place == count - 1 else ours[place + 1] - 1
                signs[_SIDE] = 1 + side
                for column in range(own.shape[1]):
                    signs[_DESCRIBED + 1 + column] = own[this, column]
                if partner >= 0:
                    signs[_SAME if rows[this, HASH] == rows[start + partner, HASH] else _SYNONYM] = FULL
                    signs[_CONTEXT] = (int(before == partner) + int(after == partner)) * FULL // 2
                    signs[_OUT_OF_ORDER], latest = FULL * int(partner < latest), partner
                    signs[_CROSSED] = FULL * _is_crossed(rows, first, count, place, ours)
                else:
                    for rival in range(end - start):
                        _compare_values(rows, this, start + rival, theirs[rival] < 0, signs)
                        if theirs[rival] < 0:
                            _compare_spelling(rows, letters, this, start + rival, signs)
                            alike = int(rows[this, SHAPE] == rows[start + rival, SHAPE])
                            slot = alike + 2 * (int(before == rival) + int(after == rival))
                            signs[_REPLACED] = max(signs[_REPLACED], slot * FULL // 5)
                    length = int(rows[this, LENGTH])
                    signs[_LONGEST_RUN] = FULL * _longest_run(letters[this], length, text, size) // max(length, 1)
                    if length > 2 and contains(details.letters, details.bounds, other, letters[this], 0, length):
                        signs[_DESCRIBED] = FULL
                at += 1


@step
def _pair_up(rows: Signs, first: int, last: int, start: int, end: int, partners: Indices) -> None:
    """One to one: equal tokens first, and then synonyms."""
    partners[0, : last - first], partners[1, : end - start] = -1, -1
    for exact in (True, False):
        for one in range(last - first):
            own = rows[first + one]
            if partners[0, one] < 0 and (exact or own[MEANING] or own[DIGITS] or own[NUMERIC]):
                for other in range(end - start):
                    if partners[1, other] < 0 and (
                        rows[first + one, HASH] == rows[start + other, HASH]
                        if exact
                        else _mean_the_same(rows, first + one, start + other)
                    ):
                        partners[0, one], partners[1, other] = other, one
                        break


@step
def _is_crossed(rows: Signs, first: int, count: int, place: int, partners: Indices) -> int:
    """Two like numbers stand side by side in both offers, in the opposite order: 10 mg/5 mg and 5 mg/10 mg."""
    this, crossed = first + place, False
    for near in range(max(place - 2, 0), min(place + 3, count) if rows[this, NUMERIC] else 0):
        if rows[first + near, NUMERIC] and rows[first + near, MEASURE] == rows[this, MEASURE] and partners[near] >= 0:
            gap = (partners[place] - partners[near]) * (1 if near > place else -1)
            crossed |= 0 < gap <= 2 and rows[first + near, HASH] != rows[this, HASH]
    return int(crossed)


@step
def _mean_the_same(rows: Signs, one: int, other: int) -> bool:
    respelled = rows[one, STEM] == rows[other, STEM] != 0 and rows[one, DIGITS] == rows[other, DIGITS]
    if respelled and (rows[one, MEASURE] == 0) != (rows[other, MEASURE] == 0):
        return True
    if rows[one, NUMERIC] and rows[other, NUMERIC] and rows[one, MEASURE] == rows[other, MEASURE]:
        if rows[one, MEASURE]:
            return bool(abs(int(rows[one, AMOUNT]) - int(rows[other, AMOUNT])) <= _ROUNDING)
        return bool(rows[one, NUMERIC] == rows[other, NUMERIC])
    for ours in range(MEANING, MEANING + SENSES):
        for theirs in range(MEANING, MEANING + SENSES):
            if rows[one, ours] and rows[one, ours] == rows[other, theirs]:
                return True
    return False


@step
def _compare_values(rows: Signs, one: int, other: int, unpaired: bool, signs: Signs) -> None:
    if not unpaired and (rows[one, HASH] == rows[other, HASH] or _mean_the_same(rows, one, other)):
        signs[_REPEATED] = FULL
        return
    related = rows[one, MEASURE] != 0 and rows[one, MEASURE] == rows[other, MEASURE]
    if related and abs(int(rows[one, AMOUNT]) - int(rows[other, AMOUNT])) <= _NEAR:
        signs[_NEAR_NUMBER] = FULL
    if rows[one, MEANING] and rows[other, MEANING]:
        for ours in range(GROUP, GROUP + SENSES):
            for theirs in range(GROUP, GROUP + SENSES):
                related |= rows[one, ours] != 0 and rows[one, ours] == rows[other, theirs]
    if unpaired and rows[one, STEM] == rows[other, STEM] != 0 and rows[one, DIGITS] != rows[other, DIGITS]:
        signs[_SAME_STEM] = FULL
    if related:
        signs[_CONTRADICTED if unpaired else _TOPIC_STATED] = FULL
    if rows[one, NUMERIC] and rows[other, NUMERIC]:
        gap = abs(int(rows[one, NUMERIC]) - int(rows[other, NUMERIC]))
        signs[_SAME_NUMBER] = max(signs[_SAME_NUMBER], FULL if gap == 0 else FULL // 2 * int((gap + 1) % LOG_SCALE < 3))
    if rows[one, DIGITS] and rows[one, DIGITS] == rows[other, DIGITS]:
        signs[_SAME_DIGITS] = max(signs[_SAME_DIGITS], FULL if unpaired else FULL // 2)


@step
def _compare_spelling(rows: Signs, letters: Letters, one: int, other: int, signs: Signs) -> None:
    ours, theirs = int(rows[one, LENGTH]), int(rows[other, LENGTH])
    short, long, head, tail = min(ours, theirs), max(ours, theirs), 0, 0
    while head < short and letters[one, head] == letters[other, head]:
        head += 1
    while tail < short - head and letters[one, ours - 1 - tail] == letters[other, theirs - 1 - tail]:
        tail += 1
    if head + tail == 0:
        return
    signs[_LIKE_ENDS] = max(signs[_LIKE_ENDS], FULL * (head + tail) // long)
    signs[_LIKE_START] = max(signs[_LIKE_START], FULL * min(head, 6) // 6)
    if head == short < long:
        column = _EXTENDS if ours > theirs else _IS_EXTENDED
        signs[column] = max(signs[column], FULL * min(short, 4) // 4)
    elif head + tail == long - 1:
        signs[_ONE_EDIT] = max(signs[_ONE_EDIT], FULL if ours == theirs else FULL // 2)
    if head and 1 < short < long:
        brief, spelled, found = (one, other, 0) if ours < theirs else (other, one, 0)
        for place in range(long):
            found += int(found < short and letters[brief, found] == letters[spelled, place])
        signs[_ABBREVIATES] = max(signs[_ABBREVIATES], FULL * int(found == short))


@step
def _longest_run(word: Letters, length: int, text: Letters, size: int) -> int:
    """Of the word's start, or of its end, that stands anywhere in the text."""
    longest = 0
    for at in range(size if length else 0):
        run = 0
        while run < length and at + run < size and text[at + run] == word[run]:
            run += 1
        longest, run = max(longest, run), 0
        while run < length and run <= at and text[at - run] == word[length - 1 - run]:
            run += 1
        longest = max(longest, run)
    return longest
