"""A catalog's offers in memory, as one shop sees them: its own items, their rivals, and the rivals in doubt."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from offermatch.schemas.events import Reason
from offermatch.services.catalog.market_reader import Listed, MarketReader
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.markup import unescaped
from offermatch.services.pricing.currencies import Rates

SURE = 0.9
MOST_FOLLOWED = 8  # products that one of mine reaches by way of others
LISTED_SHOPS = 10
_AGAINST = {"conflict", "other_gtin", "close_rival", "other_look"}


class UnknownShop(OffermatchError):
    def __init__(self, shop: str, shops: list[str]) -> None:
        remedy = f"Give --reference one of: {', '.join(shops[:LISTED_SHOPS])}." if shops else "Match its feed first."
        super().__init__(f"No offer in the catalog is of the shop {shop}, so there is no comparison", remedy)
        self.shops = shops


class Doubt(NamedTuple):
    """Another product that open reviews link to one."""

    product_id: str
    probability: float
    sure: bool  # only the price, if anything, speaks against it
    waiting: Listed  # the offer whose review is the last link, and for which `reasons` were given
    reasons: list[Reason]
    by_way_of: str | None = None  # the product before it, if the link is not direct


class Market:
    def __init__(self, reader: MarketReader, shop: str, rates: Rates) -> None:
        self.shop, self.rates, self.verdicts = shop, rates, reader.verdicts()
        self.offers = {each.key: _decoded(each) for each in reader.offers()}
        self.mine: dict[str, list[Listed]] = {}  # by product, and so are the rivals'
        self.theirs: dict[str, list[Listed]] = {}
        for each in self.offers.values():
            (self.mine if each.shop == shop else self.theirs).setdefault(each.product_id, []).append(each)
        if not self.mine:
            raise UnknownShop(shop, sorted({each.shop for each in self.offers.values()}))
        self.currency = Counter(own[0].currency for own in self.mine.values()).most_common(1)[0][0]
        self.links = defaultdict[str, list[Doubt]](list)  # both ways, by product
        for key, other, probability, reasons in reader.reviews():
            if waiting := self.offers.get(key):  # workers may commit meanwhile
                doubt = Doubt(other, probability, _is_sure(probability, reasons), waiting, reasons)
                self.links[waiting.product_id].append(doubt)
                self.links[other].append(doubt._replace(product_id=waiting.product_id))
        self.doubts = {each: found for each in self.mine if each in self.links and (found := self._reached(each))}
        doubts = (doubt for each in self.doubts.values() for doubt in each)
        self.held_for_price = {each.product_id for each in doubts if "price_outlier" in _codes(each.reasons)}

    def answer(self, left: Listed, right: Listed) -> bool | None:
        """The standing verdict on the two."""
        if not self.verdicts:
            return None
        keys = left.key, right.key
        found = self.verdicts.get(keys) or self.verdicts.get(keys[::-1])
        return found[0] if found else None

    def surely_linked(self, product_id: str) -> Iterable[Listed]:
        """Rivals' offers that wait outside my product, and fit it in all but the price."""
        doubts = self.doubts.get(product_id, ())
        return [each for doubt in doubts if doubt.sure for each in self.theirs[doubt.product_id]]

    def price_in(self, currency: str | None, offer: Listed) -> float | None:
        rate = self.rates.between(offer.currency, currency)
        return offer.price * rate if offer.price and rate else None

    def _reached(self, own: str) -> list[Doubt]:
        """Products with rivals' offers. A rival may wait on another rival, which waits on me."""
        found = {each.product_id: each for each in sorted(self.links[own], key=lambda each: each.probability)}
        waiting, most = list(found.values()), len(found) + MOST_FOLLOWED
        while waiting and len(found) < most:
            if (near := waiting.pop()).product_id in self.mine:
                continue
            for far in self.links[near.product_id]:
                if far.product_id not in found and far.product_id not in self.mine and len(found) < most:
                    chance, sure = near.probability * far.probability, near.sure and far.sure
                    found[far.product_id] = far._replace(probability=chance, sure=sure, by_way_of=near.product_id)
                    waiting.insert(0, found[far.product_id])
        refused = self._refused(own, found)
        return [each for each in found.values() if each.product_id in self.theirs and each.product_id not in refused]

    def _refused(self, own: str, product_ids: Iterable[str]) -> set[str]:
        """A person's "no" to an indirect link closes no review."""
        theirs = (each for product_id in product_ids for each in self.theirs.get(product_id, ()) if self.verdicts)
        return {each.product_id for each in theirs if any(self.answer(item, each) is False for item in self.mine[own])}


def _decoded(offer: Listed) -> Listed:
    """In place. Offer messages are stored as they were sent, with entities such as `&reg;`."""
    offer.title, offer.options = unescaped(offer.title), unescaped(offer.options)
    offer.brand, offer.category = (each and unescaped(each) for each in (offer.brand, offer.category))
    return offer


def _is_sure(probability: float, reasons: Iterable[Reason]) -> bool:
    if (codes := _codes(reasons)) & _AGAINST:
        return False
    return "same_gtin" in codes or "same_words" in codes or (probability >= SURE and "difference" not in codes)


def _codes(reasons: Iterable[Reason]) -> set[str]:
    return {each.code for each in reasons}
