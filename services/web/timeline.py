"""A product's prices over time, as a stepped line for each offer. Places are percentages of the plot."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from offermatch.services.catalog.browsing import KeptPrices
from offermatch.services.domain.offers import Offer
from offermatch.services.web.products import Member

MOST_LINES = 8  # as many as colours tell apart
_LEAST_WIDTH = 1.0  # percent, so that a price from a moment ago shows


class Span(NamedTuple):
    start: float
    end: float
    price: float


class Line(NamedTuple):
    offer: Offer
    path: str  # in SVG's words
    prices: list[tuple[str, float]]  # each with the day on which it was first seen


class Timeline(NamedTuple):
    currency: str | None
    lines: list[Line]  # the cheapest today first
    low: float
    high: float
    first_day: str
    offers: int  # with a price in this currency, drawn or not


def timelines(members: Iterable[Member], kept: Mapping[str, KeptPrices], now: float) -> list[Timeline]:
    """One for each currency in which a price has changed."""
    priced: dict[str | None, list[tuple[Offer, list[Span]]]] = defaultdict(list)
    for member in members:
        if member.key in kept and (spans := list(_spans(member.offer, kept[member.key], now))):
            priced[member.offer.currency].append((member.offer, spans))
    return [_timeline(currency, offers, now) for currency, offers in priced.items() if any(map(_moved, offers))]


def _moved(offer: tuple[Offer, list[Span]]) -> bool:
    return len({span.price for span in offer[1]}) > 1


def _spans(offer: Offer, kept: KeptPrices, now: float) -> Iterator[Span]:
    """In its present currency, since it became the item that it is."""
    start, past = kept.since, kept.past
    other_item = max((at for at, each in enumerate(past) if each.title not in (None, offer.title)), default=-1)
    for at, each in enumerate(past):
        if at > other_item and each.price is not None and each.currency == offer.currency:
            yield Span(min(start, each.ended_at), each.ended_at, each.price)
        start = each.ended_at
    if offer.price is not None:
        yield Span(start, now, offer.price)


def _timeline(currency: str | None, offers: list[tuple[Offer, list[Span]]], now: float) -> Timeline:
    drawn = sorted(offers, key=lambda each: (not _moved(each), each[1][-1].price))[:MOST_LINES]
    every = [span for _, spans in drawn for span in spans]
    low, high = min(span.price for span in every), max(span.price for span in every)
    first = min(span.start for span in every)

    def across(moment: float) -> float:
        return (100 - _LEAST_WIDTH) * (moment - first) / max(now - first, 1e-3) + _LEAST_WIDTH * (moment == now)

    def line(offer: Offer, spans: list[Span]) -> Line:
        path, prices, last = "", list[tuple[str, float]](), None
        for span in spans:
            height = 100 * (high - span.price) / (high - low)
            joined = last is not None and last.end == span.start
            path += f"{'L' if joined else 'M'}{across(span.start):.1f} {height:.1f}H{across(span.end):.1f}"
            if not last or last.price != span.price:
                prices.append((_day(span.start), span.price))
            last = span
        return Line(offer, path, prices)

    lines = [line(*each) for each in sorted(drawn, key=lambda each: each[1][-1].price)]
    return Timeline(currency, lines, low, high, _day(first), len(offers))


def _day(moment: float) -> str:
    return time.strftime("%F", time.gmtime(moment))
