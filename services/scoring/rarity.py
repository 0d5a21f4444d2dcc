"""Shared values are worth their rarity. A barcode, picture or code that unlike offers share counts for nothing."""

from collections import Counter
from collections.abc import Collection, Mapping

from offermatch.services.domain.offers import Extraction, Profile, unpack_vectors
from offermatch.services.scoring.evidence import PICTURES, Evidence

FEWEST_UNLIKE = 3
UNLIKE_COSINE = 0.25
MOST_COMPARED = 32

Value = str | int


def value_behind(kind: Evidence, extraction: Extraction) -> Value | None:
    """What the offer shares, if this is evidence of a shared value."""
    if kind == "same_model":
        return extraction.codes[0]
    return extraction.gtin if kind == "same_gtin" else extraction.picture if kind in PICTURES else None


def common_values(holders: Mapping[Value, Mapping[str, Profile]]) -> set[Value]:
    return {value for value, held in holders.items() if len(held) >= FEWEST_UNLIKE and _are_unlike(held.values())}


def _are_unlike(holders: Collection[Profile]) -> bool:
    """One shop gives it to several items, or several titles have nothing in common with any before them."""
    items = {(each.offer.shop, each.extraction.text, each.extraction.facts) for each in holders}
    if max(Counter(shop for shop, *_ in items).values()) >= FEWEST_UNLIKE:
        return True
    vectors = unpack_vectors([each.vector for each in holders][:MOST_COMPARED])
    kinds: list[int] = []
    for at, cosines in enumerate((vectors @ vectors.T).tolist()):
        if all(cosines[kind] < UNLIKE_COSINE for kind in kinds):
            kinds.append(at)
    return len(kinds) >= FEWEST_UNLIKE
