"""Where an import puts each offer. It is checked whole before anything is written, and kept on disk."""

import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec
import orjson

from offermatch.schemas.events import PriceStatus
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Placement, Tenure, offer_key
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.feed import Feed
from offermatch.services.feeds.finishing import is_rounded
from offermatch.services.feeds.labels import read_columns
from offermatch.services.feeds.validation import LONGEST_OFFER_ID, identifier
from offermatch.services.maintenance.export_format import ProductState

_state = msgspec.json.Decoder(ProductState).decode
_PLACEMENTS, _PRICE_STATUSES = ("", "confirmed", *get_args(Placement)), ("", *get_args(PriceStatus))
_AMONG = "IN (SELECT value FROM json_each(?))"
_TABLES = """
    CREATE TABLE places (key PRIMARY KEY, product_id, placement, price_status, met DEFAULT 0) WITHOUT ROWID;
    CREATE TABLE states (product_id PRIMARY KEY, ended, state);
"""


class Place(NamedTuple):
    product_id: str
    placement: Tenure = "confirmed"
    price_status: PriceStatus = "unchecked"


class Plan:
    def __init__(self) -> None:
        self._store = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._store.executescript(_TABLES)

    def read_assignments(self, path: Path) -> None:
        for line, cells in read_columns(path, ("shop", "offer_id", "product_id"), ("placement", "price_status")):
            shop, offer_id, product_id, placement, price_status = cells
            try:
                identifier("product_id", product_id, LONGEST_OFFER_ID)
                if is_rounded(product_id):
                    raise BadMessage("bad_value", f"a spreadsheet has rounded its product_id to {product_id}")
                if placement not in _PLACEMENTS or price_status not in _PRICE_STATUSES:
                    raise BadMessage("bad_value", "its placement or price_status has a value that no export writes")
                key = offer_key(shop, offer_id)
                row = (key, product_id, placement or "confirmed", price_status or "unchecked")
                added = self._store.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?, 0)", row).rowcount
                if not added and (other := self.places([key])[key].product_id) != product_id:
                    raise BadMessage("bad_value", f"an earlier line gives {key} to the product {other}")
            except BadMessage as bad:
                raise OffermatchError(
                    f"{path}, line {line}: {bad.detail}", "Fix that line, and run the command again."
                ) from None

    def read_states(self, path: Path) -> None:
        for line, text in Feed.at(path).lines():
            try:
                state = _state(text)
            except msgspec.DecodeError as error:
                raise OffermatchError(f"{path}, line {line}: {error}", "Export the catalog again.") from None
            self._store.execute("REPLACE INTO states VALUES (?, ?, ?)", (state.product_id, state.ended, text))

    def keep_reviews_of_imports(self) -> None:
        """A closed catalog asks about no other product."""
        for (text,) in self._store.execute("SELECT state FROM states"):
            if (review := (state := _state(text)).review) is None:
                continue
            if not any(other.imported for other in self.states([review.other_product_id]).values()):
                state.review = None
                self._store.execute("UPDATE places SET placement = 'new' WHERE key = ?", (review.key,))
                self._store.execute(
                    "UPDATE states SET state = ? WHERE product_id = ?", (msgspec.json.encode(state), state.product_id)
                )

    def places(self, keys: Collection[str]) -> dict[str, Place]:
        query = f"SELECT key, product_id, placement, price_status FROM places WHERE key {_AMONG}"
        return {key: Place(*place) for key, *place in self._store.execute(query, _listed(keys))}

    def mark_met(self, keys: Collection[str]) -> None:
        self._store.execute(f"UPDATE places SET met = 1 WHERE key {_AMONG}", _listed(keys))

    def unmet(self) -> Iterator[str]:
        """The assigned offers that no feed has held."""
        return (key for (key,) in self._store.execute("SELECT key FROM places WHERE NOT met"))

    def states(self, product_ids: Collection[str]) -> dict[str, ProductState]:
        query = f"SELECT product_id, state FROM states WHERE product_id {_AMONG}"
        return {product_id: _state(text) for product_id, text in self._store.execute(query, _listed(product_ids))}

    def ended(self) -> Iterator[ProductState]:
        return (_state(text) for (text,) in self._store.execute("SELECT state FROM states WHERE ended"))

    def close(self) -> None:
        self._store.close()


def _listed(values: Collection[str]) -> tuple[str]:
    return (orjson.dumps(list(values)).decode(),)
