"""Titles as tokens, a whole batch in flat arrays."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from struct import Struct
from zlib import crc32

import numpy as np

from offermatch.services.attributes.tagging.arrays import Ints, mix

# What a shop writes past this is keywords. The cut also bounds the work on any one title.
MAX_CHARACTERS = 400
MAX_TOKENS = 64
MAX_VALUE_TOKENS = 10

# Kinds of character, as bits.
DIGIT, LATIN_LETTER, OTHER_LETTER = 1, 2, 4

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han: a token a character
_LETTER = rf"[^\W{_UNSPACED}]"
# A token keeps the space before it, so lengths add up to offsets in the title.
_TOKEN = re.compile(rf"\s*(?:{_LETTER}+(?:[.,](?<=\d.)\d{_LETTER}*)*|&#?\w{{2,6}};|\S)")
_DIGITS = re.compile(r"\d+")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u2c00-\ud7ff]")
_REPEATS = re.compile(r"(.)\1+")
_SHAPES = str.maketrans("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", "a" * 26 + "A" * 26 + "0" * 9)
_TRAITS = 9
_RECORD = Struct(f"={2 + _TRAITS}q")


def split(title: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(title[:MAX_CHARACTERS].rstrip())
    return tokens[:MAX_TOKENS]


@lru_cache(maxsize=1 << 16)
def _describe(token: str) -> bytes:
    """A token's width, kinds of character and hashed traits, packed so that a batch becomes an array in one join."""
    text = token.lstrip()
    word = text.casefold().encode(errors="replace")
    shape = text.translate(_SHAPES)
    plain = word if text.isalpha() else _DIGITS.sub("0", text).casefold().encode(errors="replace")
    return _RECORD.pack(
        len(token),
        _characters(text),
        crc32(word),
        crc32(plain[:5], 1),
        crc32(plain[:3], 2),
        crc32(plain[-4:], 3),
        crc32(plain[-3:], 4),
        crc32(plain[-2:], 5),
        crc32(shape[:8].encode(errors="replace"), 6),
        crc32(_REPEATS.sub(_first, shape)[:5].encode(errors="replace"), 7),
        crc32(word[:1] if not text[0].isalnum() else b"", 8 + (text == token)),
    )


def _characters(text: str) -> int:
    if not (text[0].isalpha() or text[0].isdigit()):
        return 0
    letters = 0 if text.isdigit() else OTHER_LETTER if _NOT_LATIN.search(text) else LATIN_LETTER
    return letters | (0 if text.isalpha() else DIGIT)


def _first(match: re.Match[str]) -> str:
    return match[1]


class Layout:
    """Where each title's tokens lie in a flat array."""

    def __init__(self, lengths: Ints) -> None:
        self.lengths = lengths
        self.first: Ints = np.cumsum(lengths) - lengths
        self.title: Ints = np.repeat(np.arange(len(lengths)), lengths)
        self.before: Ints = np.arange(len(self.title)) - self.first[self.title]
        self.after: Ints = lengths[self.title] - self.before - 1


class Tokens(Layout):
    def __init__(self, titles: Sequence[str]) -> None:
        split_titles = [split(title) for title in titles]
        super().__init__(np.fromiter(map(len, split_titles), np.int64, len(titles)))
        packed = b"".join(map(_describe, chain.from_iterable(split_titles)))
        records = np.frombuffer(packed, np.int64).reshape(-1, 2 + _TRAITS)
        self.traits: Ints = records[:, 2:]  # the word, five affixes, two shapes, and the spacing or punctuation
        self.words: Ints = records[:, 2].copy()
        self.characters: Ints = records[:, 1].copy()
        ends = np.cumsum(records[:, 0])
        starts = ends - records[:, 0]
        offset = starts[self.first[self.title]]
        self.char_start: Ints = starts - offset
        self.char_end: Ints = ends - offset

    def phrases(self, start: Ints, length: Ints) -> Ints:
        """A key for the words of each span, letter case and spacing aside."""
        keys = self.words[start]
        for step in range(1, int(length.max(initial=0))):
            longer = np.flatnonzero(length > step)
            keys[longer] = mix(keys[longer], self.words[start[longer] + step])
        return keys
