"""The sheets whose rows a person can answer: Prices, Doubtful pairs, Unmatched and Answers."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from offermatch.services.attributes.marking import marked
from offermatch.services.comparison.nearest import Unmatched
from offermatch.services.comparison.pairs import Pair
from offermatch.services.comparison.standing_sheets import (
    ADDED,
    MONEY,
    MY_ID,
    MY_LINK,
    MY_PRICE,
    NOTE,
    SHARE,
    THEIR_LINK,
)
from offermatch.services.feeds.answers import PAIR, SAME, UNDO, pair_cell
from offermatch.services.feeds.xlsx_sheets import Column, Sheet

_SAME, _PAIR = Column(SAME, 9, choices="yes,no"), Column(PAIR)
_RIVAL, _THEIR_ID, _THEIR_PRICE = Column("Rival", 14), Column("Their id", 14), Column("Their price", 13, MONEY)
_MY_CURRENCY, _THEIR_CURRENCY = Column("My currency", 11), Column("Their currency", 11)
_DIFFERENCES = [Column("Difference", 13, f"+{MONEY};-{MONEY};{MONEY}"), Column("Difference %", 13, SHARE)]
_CONFIDENCE, _AVAILABILITY = Column("Confidence", 13, "0%_W"), Column("Their availability", 14)
# What a person needs to judge a pair comes first, and fits a screen.
_SIDE_BY_SIDE = [
    *(Column("My item", 40, wrapped=True), Column("Their item", 40, wrapped=True)),
    *(MY_PRICE, _THEIR_PRICE, _RIVAL),
]
_REST = [_MY_CURRENCY, _THEIR_CURRENCY, THEIR_LINK, MY_LINK, MY_ID, _THEIR_ID, _PAIR]


def prices_sheet(pairs: Iterable[Pair]) -> Sheet:
    def row(pair: Pair) -> list[object]:
        mine, theirs = pair.mine, pair.theirs
        return [
            *(None, mine.offer_id, mine.name, mine.price, mine.currency),
            *(theirs.shop, theirs.name, theirs.price, theirs.currency, *_differences(pair), pair.confidence),
            *(theirs.availability, theirs.url, mine.url, pair.note, theirs.offer_id, _named(pair)),
        ]

    columns = [
        *(_SAME, MY_ID, Column("My item", 42), MY_PRICE, _MY_CURRENCY),
        *(_RIVAL, Column("Their item", 42), _THEIR_PRICE, _THEIR_CURRENCY, *_DIFFERENCES, _CONFIDENCE),
        *(_AVAILABILITY, THEIR_LINK, MY_LINK, NOTE, _THEIR_ID, _PAIR),
    ]
    return Sheet("Prices", columns, map(row, pairs), frozen=1)


def doubtful_sheet(pairs: Iterable[Pair]) -> Sheet:
    def row(pair: Pair) -> list[object]:
        weighed = (pair.reason, pair.confidence, *_differences(pair), pair.theirs.availability, pair.note)
        return [None, *_side_by_side(pair), *weighed, *_rest(pair)]

    weighing = (Column("Reason", 52, wrapped=True), _CONFIDENCE, *_DIFFERENCES, _AVAILABILITY, NOTE)
    return Sheet("Doubtful pairs", [_SAME, *_SIDE_BY_SIDE, *weighing, *_REST], map(row, pairs), frozen=1)


def unmatched_sheet(items: Iterable[Unmatched]) -> Sheet:
    def row(unmatched: Unmatched) -> list[object]:
        item, pair = unmatched
        if pair:
            return [None, *_side_by_side(pair), None, pair.note, *_rest(pair)]
        rest = (item.currency, None, None, item.url, item.offer_id, None, pair_cell(item.key))
        return [None, item.name, None, item.price, None, None, None, "No rival's offer is near", *rest]

    nearest = [each._replace(name="Nearest offer") if each.name == "Their item" else each for each in _SIDE_BY_SIDE]
    return Sheet("Unmatched", [_SAME, *nearest, ADDED, NOTE, *_REST], map(row, items), frozen=1)


def answers_sheet(pairs: Iterable[Pair]) -> Sheet:
    def row(pair: Pair) -> list[object]:
        return [None, "yes" if pair.answer else "no", *_side_by_side(pair), pair.reason, *_rest(pair)]

    given = (_SAME._replace(choices=f"yes,no,{UNDO}"), Column("Answer so far", 10))
    return Sheet("Answers", [*given, *_SIDE_BY_SIDE, Column("Given by", 20), *_REST], map(row, pairs), frozen=1)


def _side_by_side(pair: Pair) -> tuple[object, ...]:
    mine, theirs = pair.mine.name, pair.theirs.name
    return _marked(mine, theirs), _marked(theirs, mine), pair.mine.price, pair.theirs.price, pair.theirs.shop


def _marked(title: str, other: str) -> list[tuple[str, bool]]:
    runs = groupby(marked(title, other), itemgetter(1))
    return [("".join([text for text, _ in pieces]), differs) for differs, pieces in runs]


def _rest(pair: Pair) -> tuple[object, ...]:
    mine, theirs = pair.mine, pair.theirs
    return mine.currency, theirs.currency, theirs.url, mine.url, mine.offer_id, theirs.offer_id, _named(pair)


def _differences(pair: Pair) -> tuple[float | None, float | None]:
    difference, price = pair.difference, pair.mine.price
    return difference, difference / price if difference is not None and price else None


def _named(pair: Pair) -> str:
    return pair_cell(pair.mine.key, pair.theirs.key, pair.answer)
