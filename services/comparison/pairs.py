"""One of my items beside one offer: matched, in doubt, the nearest, or answered by a person."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.fuzz import token_sort_ratio

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.market import Doubt, Market
from offermatch.services.comparison.position import no_rate
from offermatch.services.feeds.markup import unescaped

SAMPLED = 8  # offers of each side, to find the closest pair of a review
MOST_CONFIDENT = 0.99  # without a person's word
_REPEATS_THE_SHEET = {"similar", "uncertain", "other_words"}  # as its confidence and its marked words
_IN_FAVOUR = {f"same_{each}" for each in ("words", "model", "attributes", "gtin", "picture", "look")} | {
    "similar_picture"
}


class Pair(NamedTuple):
    mine: Listed
    theirs: Listed
    confidence: float | None
    difference: float | None  # their price less mine, in my currency
    note: str
    answer: bool | None  # the standing verdict
    reason: str = ""


def pair_of(market: Market, mine: Listed, theirs: Listed, confidence: float | None = None, reason: str = "") -> Pair:
    price = market.price_in(mine.currency, theirs)
    difference = round(price - mine.price, 4) if price and mine.price else None
    note = no_rate(market, mine, theirs) or (
        "One price is far from the usual" if mine.outlier or theirs.outlier else ""
    )
    answer = market.answer(mine, theirs)
    if answer or (mine.placement == theirs.placement == "confirmed" and mine.product_id == theirs.product_id):
        confidence = 1.0
    elif confidence is not None:
        confidence = round(min(confidence, MOST_CONFIDENT), 4)
    return Pair(mine, theirs, confidence, difference, note, answer, reason)


def count_matched(market: Market) -> int:
    return sum(len(own) * len(market.theirs.get(product_id, ())) for product_id, own in market.mine.items())


def matched(market: Market) -> Iterator[Pair]:
    """By my item's title. A pair is as sure as the less sure of the decisions that brought the two to the product."""
    items = (item for product_id, own in market.mine.items() if product_id in market.theirs for item in own)
    for mine in sorted(items, key=lambda each: (each.title.casefold(), each.offer_id)):
        for theirs in sorted(market.theirs[mine.product_id], key=lambda each: (each.shop, each.offer_id)):
            yield pair_of(market, mine, theirs, min(filter(None, (mine.probability, theirs.probability)), default=None))


def doubtful(market: Market) -> list[Pair]:
    """The likeliest first. One pair stands for two products, since its answer joins or parts them whole."""
    found: dict[frozenset[str], Pair] = {}
    for own, doubts in market.doubts.items():
        for doubt in doubts:
            if (both := frozenset((own, doubt.product_id))) not in found:
                sides = (market.mine[own][:SAMPLED], market.theirs[doubt.product_id][:SAMPLED])
                choices = [(mine, theirs) for mine in sides[0] for theirs in sides[1]]
                mine, theirs = max(choices, key=lambda pair: token_sort_ratio(*(each.name.lower() for each in pair)))
                found[both] = pair_of(market, mine, theirs, doubt.probability, _reason(market, doubt, mine, theirs))
    return sorted(found.values(), key=lambda each: (-(each.confidence or 0), each.mine.offer_id, each.theirs.key))


def answered(market: Market) -> list[Pair]:
    """The standing verdicts on my items whose offers are both there. Their reason is the reviewer."""
    found = []
    for keys, (_, reviewer) in sorted(market.verdicts.items()):
        both = sorted(filter(None, map(market.offers.get, keys)), key=lambda each: each.shop != market.shop)
        if len(both) == 2 and both[0].shop == market.shop:
            found.append(pair_of(market, both[0], both[1], reason=reviewer))
    return found


def _reason(market: Market, doubt: Doubt, mine: Listed, theirs: Listed) -> str:
    reasons = [each for each in doubt.reasons if each.code not in _REPEATS_THE_SHEET]
    against = [each.text for each in reasons if each.code not in _IN_FAVOUR] or ["the titles leave some doubt"]
    in_favour = [each.text for each in reasons if each.code in _IN_FAVOUR]
    said = "; ".join(against) + (f". But {'; '.join(in_favour)}" if in_favour else "")
    # The reasons speak from the side of the offer that waits, which may be neither of the two shown.
    this = "my item" if doubt.waiting is mine else "their item" if doubt.waiting is theirs else doubt.waiting.key
    said = unescaped(said).replace("this offer", this)
    parts = [said[0].upper() + said[1:]]
    if doubt.by_way_of and (between := market.theirs.get(doubt.by_way_of)):
        parts.append(f"It is in doubt with {between[0].key}, and that with my item")
    if others := sorted({each.shop for each in market.theirs[doubt.product_id]} - {theirs.shop}):
        parts.append(f"The answer holds for {', '.join(others[:SAMPLED])} too")
    return ". ".join(parts)
