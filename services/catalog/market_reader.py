"""What a price comparison reads of a catalog. It takes no lock, and writes only the comparison's own period."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Select, delete, func, insert, select

from offermatch.schemas.events import Reason
from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database, connect
from offermatch.services.catalog.history import read_grounds, read_probability
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.price_history import DAY, PastPrice
from offermatch.services.catalog.tables.prices import comparisons, past_prices
from offermatch.services.domain.offers import REFERENCE_SHOP, offer_key

SHOWN_OPTIONS = 4
_ROWS_AT_ONCE = 128  # an offer can be a megabyte
_O, _R, _V = tables.offers.c, tables.reviews.c, tables.verdicts.c


class Listed(msgspec.Struct, gc=False, eq=False):
    """The part of a stored offer that a comparison shows, and its place in the catalog."""

    shop: str
    offer_id: str
    title: str
    brand: str | None = None
    category: str | None = None
    price: float | None = None
    currency: str | None = None
    availability: str | None = None
    url: str | None = None
    attributes: dict[str, str] | None = None  # only until `options` is made of them
    options: str = ""
    product_id: str = ""
    placement: str = "new"
    outlier: bool = False
    entry: int | None = None
    probability: float | None = None  # of the decision that matched it

    @property
    def key(self) -> str:
        return offer_key(self.shop, self.offer_id)

    @property
    def name(self) -> str:
        """Variants often share a title."""
        return f"{self.title} ({self.options})" if self.options else self.title


class OpenReview(NamedTuple):
    key: str
    other_product_id: str
    probability: float
    reasons: list[Reason]


class Period(NamedTuple):
    """The changes that a shop's latest comparison showed came between these times."""

    shop: str
    since: float
    made_at: float


_listed = msgspec.msgpack.Decoder(Listed).decode


class MarketReader:
    def __init__(self, database: Database) -> None:
        self._database = database

    def offers(self) -> Iterator[Listed]:
        query = select(_O.offer, _O.product_id, _O.placement, _O.price_status, _O.entry, _O.reasons)
        for packed, product_id, placement, price_status, entry, grounds in self._rows(
            query.where(_O.offer.is_not(None))
        ):
            if (each := _listed(packed)).shop == REFERENCE_SHOP:
                continue
            each.shop, each.product_id, each.placement = sys.intern(each.shop), product_id, sys.intern(placement)
            each.outlier, each.entry = price_status == "outlier", entry
            each.probability = read_probability(grounds) if placement == "match" else None
            if each.attributes:
                each.options = "; ".join(map(": ".join, islice(each.attributes.items(), SHOWN_OPTIONS)))
                each.attributes = None
            yield each

    def holds_over(self, count: int) -> bool:
        return any(self._rows(select(_O.key).where(_O.product_id.is_not(None)).offset(count).limit(1)))

    def reviews(self) -> Iterator[OpenReview]:
        query = select(_R.key, _R.other_product_id, _R.probability, _O.reasons).where(_O.key == _R.key)
        for key, other_product_id, probability, packed in self._rows(query):
            grounds = read_grounds(packed)
            yield OpenReview(key, other_product_id, probability, grounds.reasons if grounds else [])

    def verdicts(self) -> dict[tuple[str, str], tuple[bool, str]]:
        """Each answer and its reviewer. The lower key is on the left."""
        rows = self._rows(select(_V.left_key, _V.right_key, _V.same, _V.reviewer))
        return {(left, right): (same, reviewer) for left, right, same, reviewer in rows}

    def horizon(self, now: float) -> float:
        """The time from which past prices are kept."""
        [(days,)] = self._rows(select(tables.state.c.price_history_days))
        return now - int(days) * DAY

    def ended_after(self, moment: float) -> Iterator[PastPrice]:
        query = select(past_prices).where(past_prices.c.ended_at > moment).order_by(past_prices.c.sequence)
        return (PastPrice(*row) for row in self._rows(query))

    def last_change(self) -> float:
        [(moment,)] = self._rows(select(func.max(past_prices.c.ended_at)))
        return float(moment or 0)

    def periods(self) -> dict[str, Period]:
        """By shop, the latest last."""
        return {row.shop: Period(*row) for row in self._rows(select(comparisons).order_by(comparisons.c.made_at))}

    def keep_period(self, period: Period) -> None:
        with explained(self._database), self._database.engine.begin() as connection:
            connection.execute(delete(comparisons).where(comparisons.c.shop == period.shop))
            connection.execute(insert(comparisons).values(period._asdict()))

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
        with explained(self._database), self._database.engine.connect() as connection:
            yield from connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))


@contextmanager
def reading_market(location: str) -> Iterator[MarketReader]:
    with closing(connect(location)) as database:
        database.spare_memory()  # a scan reads each page once
        yield MarketReader(database)
