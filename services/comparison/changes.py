"""What has changed since a moment. Earlier prices are set into today's products."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.catalog.price_history import PastPrice
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.position import standing
from offermatch.services.comparison.stock import in_stock
from offermatch.services.domain.batches import batched
from offermatch.services.domain.offers import split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.markup import unescaped

UNDERCUT, CHEAPEST = "No longer cheapest", "Now cheapest"
DOWN, UP, REPRICED = "Price down", "Price up", "Price changed"
SOLD_OUT, RESTOCKED, NEW, VANISHED = "Out of stock", "Back in stock", "New offer", "Vanished"
KINDS = (UNDERCUT, DOWN, UP, REPRICED, SOLD_OUT, RESTOCKED, NEW, VANISHED, CHEAPEST)  # in the order shown


class Change(NamedTuple):
    kind: str
    item: Listed | None  # mine, if I sell the product
    offer: Listed  # the one that changed, or the cheapest rival
    before: Listed | None
    after: Listed | None
    note: str = ""

    @property
    def share(self) -> float | None:
        before, after = self.before, self.after
        if before and after and before.price and after.price and before.currency == after.currency:
            return after.price / before.price - 1 or None
        return None


def changes(market: Market, past: Iterable[PastPrice], catalog: Catalog) -> list[Change]:
    """`past` is what has ended since, in order. Changes to what I sell come first."""
    earlier, vanished = _as_they_stood(market, past)
    _follow_merges(vanished, market, catalog)
    mine = {doubt.product_id: own for own, doubts in market.doubts.items() for doubt in doubts if doubt.sure}
    mine |= {product_id: product_id for product_id in market.mine}

    def item_for(offer: Listed) -> Listed | None:
        if offer.shop == market.shop:
            return offer
        return market.mine[mine[offer.product_id]][0] if offer.product_id in mine else None

    found = [Change(VANISHED, item_for(each), each, each, None) for each in vanished]
    for now, before in earlier.items():
        item = item_for(now)
        if item or not before:  # rivals reprice much that I do not sell
            found += (Change(kind, item, now, before, now) for kind in _kinds(before, now))
    gone = defaultdict[str, list[Listed]](list)
    for each in vanished:
        if each.shop != market.shop and each.product_id in mine:
            gone[mine[each.product_id]].append(each)
    for product_id in {mine[each.product_id] for each in earlier if each.product_id in mine} | gone.keys():
        found += _changes_of_rank(market, product_id, earlier, gone[product_id])
    return sorted(found, key=_importance)


def _as_they_stood(market: Market, past: Iterable[PastPrice]) -> tuple[dict[Listed, Listed | None], list[Listed]]:
    """Each live offer that has changed, with None if it is new; and the offers that have gone."""
    first, ended = dict[str, PastPrice](), dict[str, PastPrice]()
    for each in past:
        first.setdefault(each.key, each)
        if each.title:
            ended.setdefault(each.key, each)
    earlier, vanished = dict[Listed, Listed | None](), list[Listed]()
    for key, was in first.items():
        now, end = market.offers.get(key), ended.get(key)
        title = unescaped(end.title or "") if end else ""
        replaced = end and not (now and now.title == title)
        terms = {"price": was.price, "currency": was.currency, "availability": was.availability}
        if end and replaced and was.listed:
            vanished.append(replace(Listed(*split_key(key), title), product_id=end.product_id, **terms))
        if now:
            earlier[now] = replace(now, **terms) if was.listed and not replaced else None
    return earlier, vanished


def _follow_merges(vanished: list[Listed], market: Market, catalog: Catalog) -> None:
    while lost := [
        each for each in vanished if not (each.product_id in market.mine or each.product_id in market.theirs)
    ]:
        products = (catalog.products(some) for some in batched({each.product_id for each in lost}, 1_024))
        merged = {old: each.merged_into for some in products for old, each in some.items() if each.merged_into}
        vanished = [each for each in lost if each.product_id in merged]
        for each in vanished:
            each.product_id = merged[each.product_id]


def _kinds(before: Listed | None, now: Listed) -> Iterator[str]:
    if not before:
        yield NEW
        return
    if before.price and now.price and before.currency == now.currency and before.price != now.price:
        yield DOWN if now.price < before.price else UP
    elif (before.price, before.currency) != (now.price, now.currency):
        yield REPRICED
    if in_stock(before.availability) != in_stock(now.availability):
        yield RESTOCKED if in_stock(now.availability) else SOLD_OUT


def _changes_of_rank(
    market: Market, product_id: str, earlier: dict[Listed, Listed | None], gone: list[Listed]
) -> Iterator[Change]:
    def then(offers: Iterable[Listed]) -> list[Listed]:
        return list(filter(None, (earlier.get(each, each) for each in offers)))

    matched, linked = market.theirs.get(product_id, ()), market.surely_linked(product_id)
    for item in market.mine[product_id]:
        if not ((own := earlier.get(item, item)) and own.price and item.price):
            continue
        was, now = standing(market, own, then(matched) + gone, then(linked)), standing(market, item, matched, linked)
        # With no rival in stock, a buyer has no cheaper choice.
        was_cheapest, is_cheapest = (each.rank in (None, 1) for each in (was, now))
        if was_cheapest != is_cheapest and now.spread:
            before = earlier.get(rival := now.spread.cheapest, rival)
            notes = (
                now.flag,
                f"My price was {own.price:,.2f}" if own.price != item.price else "",
                "Their offer is new" if not before else "" if in_stock(before.availability) else "It is back in stock",
            )
            kind = CHEAPEST if is_cheapest else UNDERCUT
            yield Change(kind, item, rival, before, rival, ". ".join(filter(None, notes)))


def _importance(change: Change) -> tuple[object, ...]:
    return not change.item, KINDS.index(change.kind), -abs(change.share or 0), change.offer.title, change.offer.shop
