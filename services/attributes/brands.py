"""The brand of an offer that states none, from the offers of the catalog that are most like it.

A list of all the catalog's brands finds hardly more, and takes everyday words for brands: "DC" in "12V DC".
"""

from collections.abc import Iterable
from itertools import accumulate

from msgspec.structs import replace

from offermatch.services.domain.offers import Extraction

MOST_WORDS = 4
SHORTEST = 2


def with_catalog_brand(own: Extraction, candidates: Iterable[Extraction]) -> Extraction:
    """Of the brands that the candidates state, the first that its title spells in whole words."""
    if own.brand:
        return own
    stated = {each.brand for each in candidates if each.brand and len(each.brand) >= SHORTEST}
    found = _first_of(stated, own.text.split()) if stated else None
    return own if found == own.catalog_brand else replace(own, catalog_brand=found)


def _first_of(brands: set[str], words: list[str]) -> str | None:
    for at in range(len(words)):
        if named := brands.intersection(accumulate(words[at : at + MOST_WORDS])):
            return max(named, key=len)
    return None
