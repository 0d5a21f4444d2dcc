"""Each change of an offer's price or availability, kept for the catalog's number of days."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import UNSET
from sqlalchemy import Connection, Delete, Table, bindparam, delete, select, tuple_

from offermatch.schemas.events import Decision
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.tables.prices import past_prices
from offermatch.services.domain.offers import LastSeen, Offer, offer_key

DAY = 86_400
_EXPIRED_AT_ONCE = 10_000  # beyond a commit's own rows; it holds the catalog lock meanwhile


class PastPrice(NamedTuple):
    """A row of `past_prices`."""

    ended_at: float
    sequence: int
    key: str
    listed: bool
    price: float | None = None
    currency: str | None = None
    availability: str | None = None
    title: str | None = None
    product_id: str | None = None


Step = tuple[str, Offer | Decision | None, Decision]  # a key, how its offer stood, and the decision that followed


def follow_prices(decisions: Sequence[Decision], seen: Mapping[str, LastSeen]) -> list[Step]:
    """Gives the decisions their previous prices, and returns those that end a price."""
    standing: dict[str, Offer | Decision | None] = {
        key: each.before for key, each in seen.items() if each.before is not UNSET
    }
    steps: list[Step] = []
    for decision in decisions:
        key, removed = offer_key(decision.shop, decision.offer_id), decision.outcome == "removed"
        before = standing.get(key, decision)
        repriced = before is not None and (before.price != decision.price or before.currency != decision.currency)
        if before and (repriced or decision.outcome == "updated"):
            decision.previous_price, decision.previous_currency = before.price, before.currency
        if key in standing:
            standing[key] = None if removed else decision
            if not before or repriced or before.availability != decision.availability or _ends(before, decision):
                steps.append((key, before, decision))
    return steps


def write_prices(database: Database, connection: Connection, steps: Sequence[Step], now: float, days: int) -> None:
    """The decisions must have their sequences by now."""
    if steps and days:
        database.insert(connection, past_prices, PastPrice._fields, [_row(now, *step) for step in steps], "")
    expire(connection, past_prices, now - days * DAY, len(steps))


def expire(connection: Connection, table: Table, cutoff: float, added: int) -> None:
    connection.execute(_expiry(table), {"cutoff": cutoff, "most": added + _EXPIRED_AT_ONCE})


@cache
def _expiry(table: Table) -> Delete:
    past = table.c
    oldest = select(past.ended_at, past.sequence).where(past.ended_at < bindparam("cutoff")).order_by(past.ended_at)
    return delete(table).where(tuple_(past.ended_at, past.sequence).in_(oldest.limit(bindparam("most"))))


def _ends(before: Offer | Decision, decision: Decision) -> bool:
    """The offer is removed, or its id now stands for another item."""
    return decision.outcome == "removed" or bool(decision.previous_product_id and decision.title != before.title)


def _row(now: float, key: str, before: Offer | Decision | None, decision: Decision) -> PastPrice:
    if not before:
        return PastPrice(now, decision.sequence, key, False)
    item = (before.title, decision.previous_product_id) if _ends(before, decision) else ()
    return PastPrice(now, decision.sequence, key, True, before.price, before.currency, before.availability, *item)
