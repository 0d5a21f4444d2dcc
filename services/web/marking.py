"""Two offers side by side, with what differs marked."""

import re
from typing import NamedTuple

from offermatch.services.attributes.differences import Contrast
from offermatch.services.domain.offers import Profile
from offermatch.services.web.search import terms

_SEPARATOR = re.compile(r"([\s,;()\[\]|/]+)")


class Piece(NamedTuple):
    text: str
    differs: bool


class Row(NamedTuple):
    name: str
    left: str | None
    right: str | None
    state: str  # "differs", "agrees" or "one-sided"


def marked(title: str, other: str) -> list[Piece]:
    """The title in pieces. A word differs if the other has it in no spelling: "128GB" is "128 gb"."""
    theirs = terms(other)
    known = {"".join(theirs[at : at + length]) for length in (1, 2) for at in range(len(theirs))}
    pieces = _SEPARATOR.split(title)
    return [Piece(each, not known.issuperset(own := terms(each)) and "".join(own) not in known) for each in pieces]


def attribute_rows(contrast: Contrast, left: Profile, right: Profile) -> list[Row]:
    """Differences first. Values agree if the matcher says so, as 0.75 l and 750 ml do."""
    agreed, differences = contrast.between(left.extraction, right.extraction)
    ours, theirs = left.extraction.shown(), right.extraction.shown()
    differing = {each.attribute for each in differences}
    rows = []
    for name in ours | theirs:
        own, other = ours.get(name), theirs.get(name)
        if own and other:
            state = "agrees" if own == other or (name in agreed and name not in differing) else "differs"
        else:
            state = "differs" if name in differing else "one-sided"
        rows.append(Row(name, own, other, state))
    return sorted(rows, key=lambda row: ("differs", "one-sided", "agrees").index(row.state))
