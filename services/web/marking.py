"""Two offers side by side: their titles word by word, and their attributes."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.marking import Piece, marked
from offermatch.services.attributes.phrasing import shared_codes
from offermatch.services.attributes.text import normal_text
from offermatch.services.domain.offers import Profile
from offermatch.services.feeds.markup import unescaped


class Row(NamedTuple):
    name: str
    left: str | None
    right: str | None
    state: str  # "differs", "agrees" or "one-sided"


def marked_titles(left: Profile, right: Profile) -> list[list[Piece]]:
    titles, codes = [unescaped(each.offer.title) for each in (left, right)], _shared(left, right)
    return [_without_codes(marked(own, other), codes) for own, other in (titles, titles[::-1])]


def attribute_rows(contrast: Contrast, left: Profile, right: Profile) -> list[Row]:
    """Differences first. Values agree if the matcher says so, as 0.75 l and 750 ml do, or one code however spaced."""
    agreed, differences = contrast.between(left.extraction, right.extraction)
    ours, theirs = left.extraction.shown(), right.extraction.shown()
    differing, rows = {each.attribute for each in differences}, []
    if codes := _shared(left, right):
        rows.append(Row("model", codes[0].upper(), codes[0].upper(), "agrees"))
        rest = [", ".join(_other_codes(side.pop("model", ""), codes)) or None for side in (ours, theirs)]
        rows += [Row("other codes", rest[0], rest[1], "differs" if "model" in differing else "one-sided")] * any(rest)
    for name in ours | theirs:
        own, other = ours.get(name), theirs.get(name)
        if own and other:
            state = "agrees" if own == other or (name in agreed and name not in differing) else "differs"
        else:
            state = "differs" if name in differing else "one-sided"
        rows.append(Row(name, own, other, state))
    return sorted(rows, key=lambda row: ("differs", "one-sided", "agrees").index(row.state))


def _shared(left: Profile, right: Profile) -> list[str]:
    """The longest first, which is the one that the reasons name."""
    return sorted(shared_codes(left.extraction, right.extraction), key=len, reverse=True)


def _other_codes(listed: str, shared: Collection[str]) -> Iterator[str]:
    return (each for each in listed.split(", ") if each and each.lower() not in shared)


def _without_codes(pieces: list[Piece], codes: Collection[str]) -> list[Piece]:
    """A word that lies within a shared code does not differ, wherever the other title puts its spaces."""
    words = [re.sub(r"[\W_]", "", normal_text(each.text)) for each in pieces]
    spans = [found.span() for code in codes for found in re.finditer(re.escape(code), "".join(words))]
    return [
        each._replace(differs=False) if any(start <= end - len(word) and end <= stop for start, stop in spans) else each
        for each, word, end in zip(pieces, words, accumulate(map(len, words)), strict=True)
    ]
