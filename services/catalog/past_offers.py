"""How offers stood before a time, so that a shop's changes can be undone.

Arrivals and changes of price are most of the traffic, and the price history has them already. Only an offer that is
removed, or changes in another way, is kept whole.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from sqlalchemy import Connection, Table, func, select, tuple_

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.price_history import DAY, expire
from offermatch.services.catalog.tables.prices import past_offers, past_prices
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import Offer, offer_key
from offermatch.services.domain.packing import pack, unpack_offer

if TYPE_CHECKING:
    from offermatch.services.catalog.bulk import WholeCatalog

MOST_DAYS = 14


def write_past_offers(database: Database, connection: Connection, changes: Changes, now: float, days: int) -> float:
    """The decisions must have their sequences by now. Returns the time before which rows may be missing."""
    edited = {key: e.before for key, e in changes.seen.items() if e.before and _differs_beyond_price(e.before, e.offer)}
    rows = []
    for decision in changes.decisions if edited and days else ():
        if before := edited.pop(key := offer_key(decision.shop, decision.offer_id), None):
            rows.append((now, decision.sequence, key, pack(before)))
    if rows:
        database.insert(connection, past_offers, past_offers.c.keys(), rows, "")
    expire(connection, past_offers, cutoff := now - min(days, MOST_DAYS) * DAY, len(rows))
    return cutoff


def _differs_beyond_price(before: Offer, after: Offer | None) -> bool:
    return after is None or _priced_as(before, after) != after


def _priced_as(offer: Offer, other: Any) -> Offer:
    return replace(offer, price=other.price, currency=other.currency, availability=other.availability)


def changed_keys(catalog: "WholeCatalog", shop: str, since: float) -> set[str]:
    start = offer_key(shop, "")
    return {
        key
        for past in (past_prices.c, past_offers.c)
        for key in catalog.column(
            select(past.key).distinct().where(past.ended_at >= since, func.substr(past.key, 1, len(start)) == start)
        )
    }


def as_they_stood(catalog: "WholeCatalog", now: dict[str, Offer | None], when: float) -> dict[str, Offer | None]:
    """Given how the offers stand now. None for one that was not listed."""
    stood = now | {row.key: unpack_offer(row.offer) for row in _first_rows(catalog, past_offers, now, when)}
    for row in _first_rows(catalog, past_prices, now, when):
        stood[row.key] = _priced_as(offer, row) if row.listed and (offer := stood[row.key]) else None
    return stood


def _first_rows(catalog: "WholeCatalog", table: Table, keys: Collection[str], since: float) -> Sequence[Any]:
    past = table.c
    among = past.key.in_(select(catalog.database.values(keys)))
    firsts = select(past.key, func.min(past.sequence)).where(among, past.ended_at >= since).group_by(past.key)
    return catalog.rows(select(table).where(among, tuple_(past.key, past.sequence).in_(firsts.correlate(None))))
