"""Two offers side by side, attribute by attribute."""

from typing import NamedTuple

from offermatch.services.attributes.differences import Contrast
from offermatch.services.domain.offers import Profile


class Row(NamedTuple):
    name: str
    left: str | None
    right: str | None
    state: str  # "differs", "agrees" or "one-sided"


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
