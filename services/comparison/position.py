"""Where each of my items stands among its rivals' prices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.stock import in_stock

FAR_LOWER = 2 / 3  # of my price
CENT = 0.005  # a converted price that is nearer than this is the same
FAR, UNCONFIRMED, FAR_AND_UNCONFIRMED = "Far lower price", "Match not confirmed", "Far lower price, match not confirmed"
_GIVE_CURRENCY = "give --currency, or `currency` in the project file"


class Spread(NamedTuple):
    """Each shop's lowest price in stock, in one currency."""

    cheapest: Listed
    prices: list[float]  # rising

    @property
    def median(self) -> float:
        return median(self.prices)


class Standing(NamedTuple):
    item: Listed
    category: str | None
    spread: Spread | None
    flag: str = ""  # about the cheapest rival
    note: str = ""

    @property
    def rank(self) -> int | None:
        """1 is the cheapest. Equal prices share a rank."""
        price = self.item.price
        return 1 + sum(each < price - CENT for each in self.spread.prices) if self.spread and price else None

    @property
    def above_lowest(self) -> float | None:
        return self.item.price / self.spread.prices[0] - 1 if self.spread and self.item.price else None

    @property
    def price_index(self) -> float | None:
        return 100 * self.item.price / self.spread.median if self.spread and self.item.price else None

    @property
    def place(self) -> str:
        if not (self.spread and (rank := self.rank)):
            return ""
        return "Cheapest" if rank == 1 else "Dearest" if rank > len(self.spread.prices) else "Between"


def positions(market: Market) -> list[Standing]:
    """The furthest above their cheapest rival come first, and those with no price to compare last."""
    found = [
        standing(market, item, market.theirs.get(product_id, ()), market.surely_linked(product_id))
        for product_id, own in market.mine.items()
        for item in own
    ]
    found.sort(key=lambda each: each.item.title.casefold())
    found.sort(key=lambda each: 2 if (above := each.above_lowest) is None else -above)
    return found


def standing(market: Market, item: Listed, matched: Sequence[Listed], linked: Iterable[Listed]) -> Standing:
    """A `linked` offer counts if it waits because of its price: a far lower one is the worst undercut."""

    def is_far_lower(offer: Listed) -> bool:
        return 0 < (market.price_in(item.currency, offer) or 0) <= FAR_LOWER * (item.price or 0)

    held = [each for each in linked if each.product_id in market.held_for_price or is_far_lower(each)]
    rivals, flag = [*matched, *held], ""
    if spread := spread_of(market, item.currency, rivals):
        if spread.cheapest in held:
            flag = FAR_AND_UNCONFIRMED if is_far_lower(spread.cheapest) else UNCONFIRMED
        elif (spread.cheapest.outlier or item.outlier) and is_far_lower(spread.cheapest):
            flag = FAR
    category = item.category or next((each.category for each in matched if each.category), None)
    return Standing(item, category, spread, flag, _note(market, item, rivals, spread))


def spread_of(market: Market, currency: str | None, offers: Iterable[Listed]) -> Spread | None:
    lowest: dict[str, tuple[float, Listed]] = {}
    for each in offers:
        price = market.price_in(currency, each) if in_stock(each.availability) else None
        if price and (each.shop not in lowest or price < lowest[each.shop][0]):
            lowest[each.shop] = price, each
    if not lowest:
        return None
    rising = sorted(lowest.values(), key=lambda each: (each[0], each[1].shop))
    return Spread(rising[0][1], [round(price, 4) for price, _ in rising])


def no_rate(market: Market, mine: Listed, theirs: Listed) -> str:
    """Why two prices cannot be compared, if their currencies are why."""
    if not (mine.price and theirs.price) or market.rates.between(theirs.currency, mine.currency):
        return ""
    if mine.currency and theirs.currency:
        return f"No rate between {theirs.currency} and {mine.currency}: see --rates"
    return f"A price of {(theirs if mine.currency else mine).shop} names no currency: {_GIVE_CURRENCY}"


def left_out(market: Market) -> Counter[str]:
    """How many of my items have a matched price that cannot be compared, by cause."""
    return Counter(
        cause
        for product_id, own in market.mine.items()
        for item in own
        for cause in {no_rate(market, item, each) for each in market.theirs.get(product_id, ())} - {""}
    )


def _note(market: Market, item: Listed, rivals: Sequence[Listed], spread: Spread | None) -> str:
    if not item.price:
        return "My item has no price"
    if uncompared := next(filter(None, (no_rate(market, item, each) for each in rivals)), ""):
        return uncompared
    if not rivals:
        return "A match is in doubt" if item.product_id in market.doubts else "No rival was found"
    if not spread:
        return "No rival has it in stock at a price"
    return "" if in_stock(item.availability) else "My item is not in stock"
