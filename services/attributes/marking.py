"""A title's words as people compare them, and those of one title that another lacks."""

import re
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from offermatch.services.attributes.text import normal_text

_TERM = re.compile(r"[a-z]+|[1-9]\d*|(?<!\d)0(?!\d)")
_SEPARATOR = re.compile(r"([\s,;()\[\]|/]+)")


class Piece(NamedTuple):
    text: str
    differs: bool


def terms(text: str) -> list[str]:
    """Letters and digits part, so that "DX-540T" is "dx540 t", and a number has no leading zeros."""
    return _TERM.findall(normal_text(text))


_terms_of_word = lru_cache(maxsize=32_768)(terms)


def marked(title: str, other: str) -> list[Piece]:
    """The title in pieces. A word differs if the other has it in no spelling: "128GB" is "128 gb"."""
    theirs = list(chain.from_iterable(map(_terms_of_word, _SEPARATOR.split(other)[::2])))
    known = {"", *theirs, *map("".join, pairwise(theirs))}
    return [
        Piece(each, not known.issuperset(own := _terms_of_word(each)) and "".join(own) not in known)
        for each in _SEPARATOR.split(title)
    ]
