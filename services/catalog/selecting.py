"""The offers and letters that a repair works on, in pages, so that workers can commit in between."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, func, or_, select

from offermatch.services.catalog import tables
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.tables.repair import blocked_shops, held_letters
from offermatch.services.domain.changes import Held
from offermatch.services.domain.offers import REFERENCE_SHOP, Extraction, Message, Offer, offer_key
from offermatch.services.domain.packing import unpack_extraction, unpack_offer

_O, _H = tables.offers.c, held_letters.c
_message = msgspec.msgpack.Decoder(Message).decode
_LETTERS_AT_ONCE = 64  # each can be a megabyte


@dataclass(frozen=True)
class Selection:
    """An offer must meet every part that is given."""

    shops: tuple[str, ...] = ()
    category: str | None = None
    since: float | None = None
    until: float | None = None


class ShopState(NamedTuple):
    shop: str
    blocked_since: float | None
    letters: int


def selected(catalog: WholeCatalog, selection: Selection) -> Iterator[tuple[str, str]]:
    """Keys, each with its product's id. Never a reference offer."""
    query = select(_O.key, _O.product_id).where(
        _O.offer.is_not(None), ~_O.key.startswith(offer_key(REFERENCE_SHOP, ""))
    )
    if selection.shops:
        shop = [offer_key(each, "") for each in selection.shops]
        among = [func.substr(_O.key, 1, len(start)) == start for start in shop]  # SQLite's LIKE ignores case
        query = query.where(or_(*among))
    arrived = func.coalesce(_O.arrived_at, _O.updated_at, 0)
    query = query.where(*_within(arrived, selection.since, selection.until))
    if selection.category is not None:
        query = query.add_columns(_O.offer, _O.reading)
    for key, product_id, *packed in catalog.pages(query, _O.key):
        if selection.category is None or _is_in(
            selection.category, unpack_offer(packed[0]), unpack_extraction(packed[1])
        ):
            yield key, product_id


def _within(time: ColumnElement[float], since: float | None, until: float | None) -> Iterator[ColumnElement[bool]]:
    if since is not None:
        yield time >= since
    if until is not None:
        yield time < until


def _is_in(category: str, offer: Offer, extraction: Extraction) -> bool:
    """By its shop's word or the model's, at any level of a path such as Home > Kitchen > Kettles."""
    wanted = _levels(category)
    return any(wanted in _levels(each) for each in (offer.category, extraction.category) if each)


def _levels(path: str) -> str:
    return f">{'>'.join(level.strip() for level in path.casefold().split('>'))}>"


def letters_of(
    catalog: WholeCatalog, shop: str, since: float | None = None, until: float | None = None
) -> Iterator[tuple[str, Held]]:
    query, last = select(_H.key, _H.held_at, _H.updated_at, _H.message).where(_H.shop == shop), ""
    query = query.where(*_within(_H.held_at, since, until))
    while page := catalog.rows(query.where(_H.key > last).order_by(_H.key).limit(_LETTERS_AT_ONCE)):
        for last, held_at, updated_at, message in page:
            yield last, Held(held_at, updated_at, _message(message))


def shop_states(catalog: WholeCatalog) -> list[ShopState]:
    """Of the shops that are blocked or have letters."""
    blocked = dict(catalog.rows(select(blocked_shops)))
    letters = dict(catalog.rows(select(_H.shop, func.count()).group_by(_H.shop)))
    return [ShopState(shop, blocked.get(shop), letters.get(shop, 0)) for shop in sorted(blocked | letters)]
