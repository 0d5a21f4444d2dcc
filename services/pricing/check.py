"""The price check: how far a price lies from its product's median."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from offermatch.schemas.events import PriceStatus
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.products import Quote

WIDEST_RATIO = 2.0


class PriceCheck(NamedTuple):
    status: PriceStatus
    usual: float | None = None


UNCHECKED = PriceCheck("unchecked")


def check_price(offer: Offer, quotes: Iterable[Quote]) -> PriceCheck:
    """Against the other members' prices in the same currency, counting each shop once."""
    if offer.price is None:
        return UNCHECKED
    prices = {quote.shop: quote.price for quote in quotes if quote.currency == offer.currency}
    if not prices:
        return UNCHECKED
    usual = median(prices.values())
    return PriceCheck("ok" if 1 / WIDEST_RATIO <= offer.price / usual <= WIDEST_RATIO else "outlier", usual)
