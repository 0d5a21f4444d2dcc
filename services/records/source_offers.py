"""Source offers: the few members that vote on a product's record, so that its cost does not grow with its size.

They are the first to come, from as many shops as there is room for.
"""

from offermatch.services.domain.offers import REFERENCE_SHOP
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records.membership import busiest_of

SEATS = 16


def seat(product: ProductSummary, key: str) -> None:
    sources = product.sources
    if len(sources) >= SEATS:
        shop, shops = _shop(key), list(map(_shop, sources))
        if shop in shops or (len(set(shops)) == len(shops) and shop != REFERENCE_SHOP):
            return
        busiest = busiest_of(shops)
        held = [each for each, holder in zip(sources, shops, strict=True) if holder == busiest]
        # The title's source goes last, or the title would change for no reason.
        sources.remove(min(reversed(held), key=product.canonical.key.__eq__))
    sources.append(key)


def unseat(product: ProductSummary, key: str) -> bool:
    """Whether it was a source."""
    if seated := key in product.sources:
        product.sources.remove(key)
    return seated


def _shop(key: str) -> str:
    return key.partition("/")[0]
