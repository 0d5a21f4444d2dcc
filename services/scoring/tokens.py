"""A batch's tokens as arrays, with what their spelling and the word lists say of each."""

import math
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from offermatch.services.attributes.lexicon import JOINER, KINDS, Sense, shipped_lexicon
from offermatch.services.attributes.scripts import is_unspaced
from offermatch.services.attributes.text import squash
from offermatch.services.attributes.tokenizer import FIELDS_FOLLOW, NUMBER, UNIT_FOLLOWS, tokenize
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.terms import Indices, Letters

SENSES, LETTERS = 3, 24  # that are kept of a token
LOG_SCALE = 10_000  # a number is kept as its logarithm, times this
# The columns of a token's row. Zero stands for none.
HASH, SHAPE, LISTS, NUMERIC, AMOUNT, MEASURE, DIGITS, STEM, LENGTH, FROM_FIELD, TOPIC, MEANING = range(12)
GROUP = MEANING + SENSES  # of each meaning that is an exclusive value
COLUMNS = GROUP + SENSES
SHAPES = WORD, FIGURE, QUANTITY, CODE, UNSPACED, SIGN = range(6)

_ROW = struct.Struct(f"<{COLUMNS}i{LETTERS}s")
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_ROMAN_VALUES = {numeral: value for value, numeral in enumerate(_ROMAN.split(), 1)}


class Tokens(NamedTuple):
    rows: NDArray[np.int32]
    letters: Letters  # a row for each token, in ASCII
    held: Indices  # the bounds of each offer, in the rows

    @classmethod
    def of(cls, profiles: Sequence[Profile]) -> Self:
        packed = [_packed(tokens_of(each)) for each in profiles]
        table = np.frombuffer(b"".join(packed), np.uint8).reshape(-1, _ROW.size)
        held = np.cumsum([0, *map(len, packed)]) // _ROW.size
        return cls(table[:, :-LETTERS].copy().view(np.int32), table[:, -LETTERS:].copy(), held)


def tokens_of(profile: Profile) -> str:
    """The first release stored none."""
    return tokenize(profile.offer) if profile.extraction.tokens is None else profile.extraction.tokens


def listed_tokens(profile: Profile) -> list[str]:
    """One for each of its rows."""
    title, _, fields = tokens_of(profile).partition(FIELDS_FOLLOW)
    return [*(title.split() or ["?"]), *fields.split()]


@lru_cache(maxsize=1 << 14)
def _packed(tokens: str) -> bytes:
    title, _, fields = tokens.partition(FIELDS_FOLLOW)
    return b"".join([*map(_row, title.split() or ["?"]), *(_row(each, True) for each in fields.split())])


@lru_cache(maxsize=1 << 17)
def _row(token: str, from_field: bool = False) -> bytes:
    number, _, unit = token.partition(UNIT_FOLLOWS)
    value = float(number) if NUMBER.fullmatch(number) else _ROMAN_VALUES.get(token)
    letters = squash(anyascii(number).lower())[:LETTERS]
    digits = "".join(filter(str.isdigit, letters))
    senses = shipped_lexicon().senses.get(token, [])
    measure, size = _measure(unit)
    kept = [each for each in senses if each.kind != "harmless"][:SENSES]
    blank = [0] * (SENSES - len(kept))
    return _ROW.pack(
        _hash(token),
        _shape(token, bool(digits)),
        sum({1 << KINDS.index(each.kind) for each in senses}),
        _logarithm(value),
        _logarithm(value and value * size) if unit else 0,
        _hash(measure),
        _hash(digits),
        _hash(digits and (unit or "".join(filter(str.isalpha, letters)))),  # the w of W32, and of 32W
        len(letters),
        from_field,
        _hash(measure or _topic(senses)),
        *[*(_hash(each.meaning) for each in kept), *blank],
        *[*(_hash(each.group) if each.kind == "exclusive" else 0 for each in kept), *blank],
        letters.encode(),
    )


def _shape(token: str, has_digits: bool) -> int:
    if has_digits:
        return QUANTITY if UNIT_FOLLOWS in token else FIGURE if NUMBER.fullmatch(token) else CODE
    return UNSPACED if is_unspaced(token) else WORD if token[0].isalpha() else SIGN


def _topic(senses: Sequence[Sense]) -> str:
    return senses[0].group if senses else ""


@cache
def _measure(unit: str) -> tuple[str, float]:
    """What the unit measures, and its size."""
    known = _vocabulary().units.get(unit.replace(JOINER, ""))
    return (known.attribute.replace("pack", "count"), known.size) if known else (unit, 1.0)


_vocabulary = cache(Vocabulary)


def _logarithm(value: float | None) -> int:
    """Offset, so that none is zero, and a negative number is far from its opposite."""
    if value is None:
        return 0
    return round(LOG_SCALE * (math.log10(abs(value) + 1e-9) + (60.5 if value < 0 else 20)))


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace")) >> 1 or int(bool(text))
