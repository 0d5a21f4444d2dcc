"""Model codes: KX410T-B2, 2699LMT, 7731."""

import re
from collections.abc import Container, Sequence
from itertools import filterfalse

from rapidfuzz.distance import Levenshtein

MOST_CODES = 6
_CHUNK = re.compile(r"[a-z0-9]+(?:[-._][a-z0-9]+)*")
_DIMENSIONS = re.compile(r"\b\d{3,4} x \d{3,4}\b")
_JOINERS = str.maketrans("", "", "-._")
# 4-door, 3-in-1, 1080p, 24h, 2.5, 1.9tdi, 2015-2019: a digit does not make these a model.
_DESCRIPTIVE = re.compile(
    r"\d{1,2}-[a-z]{2,}(?:-\w+)*|(?:24|48)h|(?:720|1080|2160)[pi]|\d+[-.]\d\d?|\d\.\d[a-z]+"
    r"|(?:19|20)\d\d-(?:19|20)\d\d"
)
# 480mbps, 10-60nm, 10g. Four digits and one letter are a model: 5600g.
_AMOUNT = re.compile(r"(?!\d{4,}[a-z]$)(?:[\d.]+-)?[\d.]+-?([a-z]+)")
_SHORTEST, _SHORTEST_NUMBER, _LONGEST = 3, 4, 40


def model_codes(normal: str, units: Container[str]) -> list[str]:
    """In normal text without its quantities; longest first, without separators."""
    codes: dict[str, None] = {}
    words = (_DIMENSIONS.sub(" ", normal) if " x " in normal else normal).split()
    for chunk in _CHUNK.findall(" ".join(filterfalse(str.isalpha, words))):
        if chunk.isalpha() or not _SHORTEST <= len(chunk) <= _LONGEST or _DESCRIPTIVE.fullmatch(chunk):
            continue
        if chunk[0] <= "9" and (amount := _AMOUNT.fullmatch(chunk)) and amount[1] in units:
            continue
        code = chunk if chunk.isalnum() else chunk.translate(_JOINERS)
        if not code.isalpha() and len(code) >= (_SHORTEST_NUMBER if code.isdecimal() else _SHORTEST):
            codes[code] = None
    return sorted(codes, key=len, reverse=True)[:MOST_CODES]


def sibling_codes(left: Sequence[str], right: Sequence[str]) -> bool:
    """Whether the sides name neighbours in one series, such as KX410TB2 and KX410TB3.

    A code that only extends the other (a region or colour suffix) is no sibling, nor is an unrelated shop code.
    """
    siblings = False
    for a in left:
        for b in right:
            if len(a) > 4 and len(b) > 4 and (a in b or b in a):
                return False
            if len(a) == len(b) and a not in right and b not in left:
                siblings |= Levenshtein.distance(a, b) <= 1 + (len(a) > 5)
    return siblings
