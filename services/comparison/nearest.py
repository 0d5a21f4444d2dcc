"""For each of my items that has no match, the rival's offer whose title is nearest."""

from collections.abc import Iterator, Sequence

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.pairs import Pair, pair_of
from offermatch.services.domain.batches import batched
from offermatch.services.domain.offers import unpack_vectors
from offermatch.services.domain.ports import Catalog, VectorIndex

SEARCHED = 20  # entries; the nearest are often my own variants
LEAST_COSINE = 0.35
_AT_ONCE = 256

Unmatched = tuple[Listed, Pair | None]


def unmatched(market: Market, doubtful: Sequence[Pair], catalog: Catalog, index: VectorIndex) -> list[Unmatched]:
    """By title. An offer that a person has told apart from the item is passed over."""
    items = [item for product_id, own in market.mine.items() if product_id not in market.theirs for item in own]
    nearest = {each.mine: each._replace(note="See Doubtful pairs") for each in reversed(doubtful)}
    if rivals := {each.entry: each for offers in market.theirs.values() for each in offers if each.entry}:
        for some in batched((item for item in items if item not in nearest), _AT_ONCE):
            nearest |= {pair.mine: pair for pair in _search(market, some, rivals, catalog, index)}
    return [(item, nearest.get(item)) for item in sorted(items, key=lambda each: each.title.casefold())]


def _search(
    market: Market, items: Sequence[Listed], rivals: dict[int, Listed], catalog: Catalog, index: VectorIndex
) -> Iterator[Pair]:
    stored = catalog.offers([item.key for item in items])
    cosines, entries = index.search(unpack_vectors([stored[item.key].vector for item in items]), SEARCHED)
    for item, near, numbers in zip(items, cosines.tolist(), entries.tolist(), strict=True):
        found = (rivals.get(entry) for cosine, entry in zip(near, numbers, strict=True) if cosine >= LEAST_COSINE)
        if theirs := next((each for each in found if each and market.answer(item, each) is None), None):
            taken = market.mine.get(theirs.product_id)
            pair = pair_of(market, item, theirs)
            yield pair._replace(note=f"It is matched to my item {taken[0].offer_id}") if taken else pair
