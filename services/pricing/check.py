"""The price check. It works on log prices, so that half a price is as far off as double."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist, median
from typing import NamedTuple

from offermatch.schemas.events import PriceStatus
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.products import Quote
from offermatch.services.pricing.currencies import Rates, rough_euros

GRUBBS_LEVEL, BARTLETT_LEVEL = 0.05, 0.1
# With one price to go by, the widest ratio falls from the first figure towards the second as the price rises.
CHEAP_RATIO, DEAR_RATIO = 2.35, 1.75
HALFWAY_EUROS = 10
# Shops that agree to the cent do not make a sale price an outlier.
LEAST_SPREAD = 0.21
FLOOR_WORTH = 30  # degrees of freedom
# Nor does one odd price among the known ones excuse another.
WIDEST_RATIO = 2.2
# A price that is too low does the harm: it tops the comparison, and is what a wrong match with a part looks like.
HIGH_LENIENCY = 1.1


class PriceCheck(NamedTuple):
    status: PriceStatus
    usual: float | None = None  # beside an outlier, in the offer's currency


UNCHECKED, _SOUND = PriceCheck("unchecked"), PriceCheck("ok")


@dataclass(frozen=True)
class PriceChecker:
    rates: Rates = field(default_factory=Rates)

    def __call__(self, offer: Offer, quotes: Iterable[Quote]) -> PriceCheck:
        """Against the latest comparable price of each shop among the other members."""
        if offer.price is None:
            return UNCHECKED
        currency, between = offer.currency, self.rates.between
        by_shop = {
            quote.shop: (quote.price * rate, quote.outlier)
            for quote in quotes
            if (rate := 1.0 if quote.currency == currency else between(quote.currency, currency))
        }
        if not by_shop:
            return UNCHECKED
        # An outlier does not widen the range. It still counts in the median, so that a majority can win.
        trusted = [price for price, outlier in by_shop.values() if not outlier]
        if trusted and min(trusted) <= offer.price <= max(trusted):
            return _SOUND
        prices = [price for price, _ in by_shop.values()]
        return PriceCheck("outlier", median(prices)) if _is_outlier(offer.price, prices, currency) else _SOUND


def _is_outlier(price: float, prices: Sequence[float], currency: str | None) -> bool:
    logs = [math.log(each) for each in prices]
    gap = math.log(price) - median(logs)
    distance = gap / HIGH_LENIENCY if gap > 0 else -gap
    if len(prices) == 1:
        cheapness = HALFWAY_EUROS / (HALFWAY_EUROS + rough_euros(prices[0], currency))
        return distance > math.log(DEAR_RATIO + (CHEAP_RATIO - DEAR_RATIO) * cheapness)
    if distance > math.log(WIDEST_RATIO):
        return True
    count, mean = len(logs), sum(logs) / len(logs)
    variance = max(sum((each - mean) ** 2 for each in logs) / (count - 1), LEAST_SPREAD**2)
    return _grubbs(distance, variance, count) and _bartlett(distance, variance, count)


def _grubbs(distance: float, variance: float, count: int) -> bool:
    """Grubbs' test, in the form that leaves the suspect out of the spread.

    The floor makes the spread as good as known, so the critical value is the normal one. Student's would pass
    almost any price in a product with two or three.
    """
    return distance / math.sqrt(variance * (1 + 1 / count)) > _critical(GRUBBS_LEVEL / (2 * (count + 1)))


def _bartlett(distance: float, variance: float, count: int) -> bool:
    """Bartlett's test of whether the suspect's own scatter, on one degree of freedom, is that of the others."""
    own, freedom = distance**2 * count / (count + 1), count - 1 + FLOOR_WORTH
    pooled = (own + freedom * variance) / (freedom + 1)
    statistic = (freedom + 1) * math.log(pooled) - math.log(own) - freedom * math.log(variance)
    correction = 1 + (1 + 1 / freedom - 1 / (freedom + 1)) / 3
    return statistic / correction > _critical(BARTLETT_LEVEL / 2) ** 2


@cache
def _critical(tail: float) -> float:
    return NormalDist().inv_cdf(1 - tail)
