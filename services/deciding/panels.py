"""A product's panel: the few members that vote on its record, so that a large product costs no more than a small one.

Seats go to the first to come, and to as many shops as there are seats for.
"""

from offermatch.services.deciding.membership import busiest_of
from offermatch.services.domain.offers import DATASHEETS
from offermatch.services.domain.products import ProductSummary

SEATS = 16


def seat(product: ProductSummary, key: str) -> None:
    panel = product.panel
    if len(panel) >= SEATS:
        shop, shops = _shop(key), list(map(_shop, panel))
        if shop in shops or (len(set(shops)) == len(shops) and shop != DATASHEETS):
            return
        busiest = busiest_of(shops)
        held = [each for each, holder in zip(panel, shops, strict=True) if holder == busiest]
        # The title's source goes last, or the title would change for no reason.
        panel.remove(min(reversed(held), key=product.headline.key.__eq__))
    panel.append(key)


def unseat(product: ProductSummary, key: str) -> bool:
    """Whether it had a seat."""
    if seated := key in product.panel:
        product.panel.remove(key)
    return seated


def _shop(key: str) -> str:
    return key.partition("/")[0]
