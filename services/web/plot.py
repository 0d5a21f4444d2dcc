"""Where a product's prices lie on a plot. The template draws it; places are percentages of its width."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from offermatch.services.web.products import Member

MOST_ROWS = 30


class Dot(NamedTuple):
    shop: str
    price: float
    place: float
    outlier: bool


class Plot(NamedTuple):
    currency: str | None
    dots: list[Dot]  # the cheapest first
    median: float
    median_place: float
    offers: int  # with a price in this currency, drawn or not


def price_plots(members: Iterable[Member]) -> list[Plot]:
    """One for each currency, the commonest first."""
    priced: dict[str | None, list[tuple[float, Member]]] = defaultdict(list)
    for member in members:
        if member.offer.price is not None:
            priced[member.offer.currency].append((member.offer.price, member))
    return sorted((_plot(*each) for each in priced.items()), key=lambda plot: -plot.offers)


def _plot(currency: str | None, priced: list[tuple[float, Member]]) -> Plot:
    priced.sort(key=lambda each: each[0])
    drawn = priced if len(priced) <= MOST_ROWS else priced[: MOST_ROWS // 2] + priced[-MOST_ROWS // 2 :]
    low, high, middle = priced[0][0], priced[-1][0], median(price for price, _ in priced)

    def place(price: float) -> float:
        return round(100 * (price - low) / (high - low), 1) if high > low else 50.0

    dots = [Dot(member.offer.shop, price, place(price), member.price_status == "outlier") for price, member in drawn]
    return Plot(currency, dots, middle, place(middle), len(priced))
