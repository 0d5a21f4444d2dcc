"""Reading a catalog from end to end, for the process that owns it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
from sqlalchemy import select

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Sqlite, connect
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer, Update

_O, _STATE = tables.offers.c, tables.state.c
_offer = msgspec.msgpack.Decoder(Offer).decode


class Version(NamedTuple):
    """The last that was seen of an offer. A deleted one has no place."""

    update: Update
    product_id: str | None
    placement: str | None
    price_status: str | None


class WholeCatalog(SqlCatalog):
    @classmethod
    def existing(cls, location: str) -> Self:
        """Whatever its encoder. A mistyped path makes no new catalog."""
        database = connect(location)
        if isinstance(database, Sqlite) and not Path(location).is_file():
            raise OffermatchError(f"There is no catalog at {location}", "Check --catalog.")
        return cls(database, None)

    def encoder(self) -> str | None:
        encoder: str | None = self._rows(select(_STATE.encoder))[0][0]
        return encoder

    def sequence(self) -> int:
        return int(self._rows(select(_STATE.sequence))[0][0])

    def product_ids(self) -> Iterator[str]:
        column = tables.products.c.product_id
        return (product_id for (product_id,) in self._stream(select(column), column))

    def versions(self) -> Iterator[Version]:
        """Representatives come first, as they entered the index. Datasheets are among them."""
        columns = (_O.key, _O.offer, _O.updated_at, _O.product_id, _O.placement, _O.price_status)
        # The sum keeps SQLite on the key's index: by the entry's, it would sort all the rest for every page.
        others = select(_O.key.label("page"), *columns).where((_O.entry + 0).is_(None))
        for rows in (self._stream(select(_O.entry, *columns), _O.entry, 0), self._stream(others, _O.key)):
            for _, key, offer, updated_at, *place in rows:
                yield Version(Update(key, offer and _offer(offer), updated_at, []), *place)

    def judged_keys(self) -> Iterator[str]:
        """The left offer of every verdict, once."""
        column = tables.verdicts.c.left_key
        return (key for (key,) in self._stream(select(column).distinct(), column))
