"""What several rivals sell and I do not."""

from collections import Counter
from typing import NamedTuple

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.position import Spread, spread_of

LEAST_SHOPS = 2


class Gap(NamedTuple):
    offer: Listed  # the cheapest in stock, if there is one
    brand: str | None
    category: str | None
    shops: list[str]
    doubtful_shops: list[str]  # whose offers wait on this product for a review
    currency: str | None
    spread: Spread | None
    perhaps_mine: Listed | None

    @property
    def note(self) -> str:
        notes = [f"Perhaps also at {', '.join(self.doubtful_shops)}"] if self.doubtful_shops else []
        if self.perhaps_mine:
            notes.append(f"Perhaps my item {self.perhaps_mine.offer_id}")
        return ". ".join(notes)


def gaps(market: Market) -> list[Gap]:
    """Those of the most shops come first."""
    near = [(doubt, market.mine[own][0]) for own, doubts in market.doubts.items() for doubt in doubts]
    perhaps = {doubt.product_id: item for doubt, item in near}
    sold = market.mine.keys() | {doubt.product_id for doubt, _ in near if doubt.sure}
    found = []
    for product_id, offers in market.theirs.items():
        if product_id in sold:
            continue
        shops = {each.shop for each in offers}
        waiting = (each.waiting for each in market.links.get(product_id, ()))
        doubtful = {each.shop for each in waiting if each.product_id not in sold} - shops
        if len(shops) + len(doubtful) >= LEAST_SHOPS:
            found.append(_gap(market, offers, sorted(shops), sorted(doubtful), perhaps.get(product_id)))
    return sorted(found, key=lambda each: (-len(each.shops), bool(each.perhaps_mine), each.offer.title.casefold()))


def _gap(market: Market, offers: list[Listed], shops: list[str], doubtful: list[str], mine: Listed | None) -> Gap:
    currency = market.currency
    if not (spread := spread_of(market, currency, offers)):
        currency = Counter(each.currency for each in offers).most_common(1)[0][0]
        spread = spread_of(market, currency, offers)
    brand = next((each.brand for each in offers if each.brand), None)
    category = next((each.category for each in offers if each.category), None)
    return Gap(spread.cheapest if spread else offers[0], brand, category, shops, doubtful, currency, spread, mine)
