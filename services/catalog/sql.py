"""The `Catalog` port, written once for both databases."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Column, Connection, Row, Select, and_, delete, func, select, update
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from offermatch.schemas.events import Product
from offermatch.services.catalog import fence, migrations, tables
from offermatch.services.catalog.databases import GUEST, Database, Values
from offermatch.services.catalog.holding import read_holds
from offermatch.services.catalog.writing import Commit, delete_rows
from offermatch.services.domain.changes import Changes, Footprint, Head, Holds, Outgoing, Position
from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.services.domain.offers import (
    DATASHEETS,
    LastSeen,
    Offer,
    Reading,
    StoredOffer,
    Vectors,
    split_key,
    unpack_vectors,
)
from offermatch.services.domain.ports import Entries
from offermatch.services.domain.products import ProductSummary, Review, StandingVerdict
from offermatch.services.domain.steps import lock_wait

OUTBOX_BYTES = 32 * 1024 * 1024  # at once; a dead letter can be near a megabyte

_offer = msgspec.msgpack.Decoder(Offer).decode
_reading = msgspec.msgpack.Decoder(Reading).decode
_summary = msgspec.msgpack.Decoder(ProductSummary).decode
_O, _P, _STATE = tables.offers.c, tables.products.c, tables.state.c
_HEAD = select(_STATE.owner, _STATE.encoder, *(_STATE[name] for name in Head._fields))
_STORED = ("key", "offer", "reading", "vector", "product_id", "placement", "price_status", "review_id", "entry")
_LIVE = select(*(_O[name] for name in _STORED)).where(_O.offer.is_not(None))


def _stored(row: Sequence[Any]) -> StoredOffer:
    key, offer, reading, vector, product_id, placement, price_status, review_id, entry = row
    return StoredOffer(
        key,
        _offer(offer),
        _reading(reading),
        vector,
        product_id=product_id,
        placement=placement,
        price_status=price_status,
        review_id=review_id,
        entry=entry,
    )


@contextmanager
def explained(database: Database) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
            remedy = "Check --catalog, and that the database is up and its disk has room."
            raise Unavailable(f"The catalog {database.name}", error.orig, remedy) from None
        cause = f"The catalog {database.name} failed: {str(error.orig).splitlines()[0]}"
        raise OffermatchError(cause, "Check that --catalog names a sound catalog that this user may write.") from None


def _checked_state(database: Database, connection: Connection, encoder: str | None) -> Any:
    state = connection.execute(select(tables.state)).one()
    fence.check_encoder(database, state, encoder)
    return state


def inspect_catalog(database: Database, encoder: str) -> str:
    """Its state in words, without taking or changing it."""
    with explained(database), database.engine.connect() as connection:
        version = migrations.version_of(connection)
        if version != migrations.LATEST:
            return f"format {version}, which the next run migrates" if version else "empty"
        state = _checked_state(database, connection, encoder)
        unsent = connection.scalar(select(func.count()).select_from(tables.outbox))
        return f"format {version}, {state.sequence:,} events, {unsent:,} of them unsent"


class SqlCatalog:
    _encoder: str | None = None
    _revision = 0  # the latest that this process has seen

    def __init__(self, database: Database, encoder: str | None) -> None:
        """Takes the catalog for this process, migrates it, and checks that its vectors are any encoder's given."""
        self._database, self._encoder = database, encoder
        self._owner = None if database.team == GUEST else database.team or secrets.token_hex(8)
        self._turn = ContextVar[Connection | None]("turn", default=None)
        try:
            with explained(database):
                database.own()
            with self._transaction() as connection:
                database.begin_schema_change(connection)
                migrations.upgrade(connection)
                if encoder:
                    unused = _STATE.encoder.is_(None) if database.team else _STATE.last_entry == 0
                    connection.execute(update(tables.state).where(unused).values(encoder=encoder))
                self.catalog_id: str = _checked_state(database, connection, encoder).catalog_id
                if self._owner:
                    connection.execute(update(tables.state).values(owner=self._owner))
        except BaseException:
            database.close()
            raise

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with explained(self._database), self._database.engine.begin() as connection:
            yield connection

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Row[*tuple[Any, ...]]]:
        with self._transaction() as connection:
            return connection.execute(query).all()

    def _among(self, query: Select[*tuple[Any, ...]], column: Column[Any], values: Values) -> Sequence[Any]:
        return self._rows(query.where(column.in_(select(self._database.values(values))))) if values else []

    def _stream(self, query: Select[*tuple[Any, ...]], key: Column[Any], last: object = "") -> Iterator[Any]:
        """In pages by the query's first column, so that no transaction stays open while the caller works."""
        while page := self._rows(query.where(key > last).order_by(key).limit(10_000)):
            yield from page
            last = page[-1][0]

    def head(self) -> Head:
        known = self._revision
        [state] = self._rows(_HEAD)
        fence.check_unchanged(self._database.name, state, self._owner, self._encoder, known)
        self._revision = state.revision
        return Head(*state[2:])

    def holds(self, keys: Collection[str]) -> Holds:
        with self._transaction() as connection:
            return read_holds(self._database, connection, keys)

    def positions(self, sources: Collection[str]) -> dict[str, Position]:
        rows = self._among(select(tables.positions), tables.positions.c.source, sources)
        return {source: Position(offset, revision) for source, offset, revision in rows}

    def has_read(self, source_prefix: str) -> bool:
        return bool(self._rows(select(tables.positions).where(tables.positions.c.source.startswith(source_prefix))))

    def last_seen(self, keys: Collection[str]) -> dict[str, LastSeen]:
        rows = self._among(select(_O.key, _O.offer, _O.updated_at), _O.key, keys)
        return {key: LastSeen(offer and _offer(offer), updated_at) for key, offer, updated_at in rows}

    def offers(self, keys: Collection[str]) -> dict[str, StoredOffer]:
        return {row[0]: _stored(row) for row in self._among(_LIVE, _O.key, keys)}

    def representatives(self, entries: Collection[int]) -> dict[int, StoredOffer]:
        return {
            row[-1]: _stored(row) for row in self._among(_LIVE.where(fence.still_of(self._encoder)), _O.entry, entries)
        }

    def representatives_of(self, product_ids: Collection[str]) -> dict[str, StoredOffer]:
        query = _LIVE.where(_O.entry.is_not(None)).order_by(_O.product_id, _O.entry)
        return {row[0]: _stored(row) for row in self._among(query, _O.product_id, product_ids)}

    def entries_with(self, exact_keys: Collection[int], count: int) -> dict[int, list[int]]:
        holders: dict[int, list[int]] = {}
        if exact_keys:
            wanted, keys, later = self._database.values(exact_keys), tables.exact_keys, tables.exact_keys.alias()
            # Two short index ranges for each key, however many offers share it.
            cut = select(later.c.entry).where(later.c.hash == wanted.c.value).order_by(later.c.entry.desc())
            oldest = func.coalesce(cut.offset(count - 1).limit(1).correlate(wanted).scalar_subquery(), 0)
            joined = wanted.join(keys, and_(keys.c.hash == wanted.c.value, keys.c.entry >= oldest))
            for exact_key, entry in self._rows(select(keys).select_from(joined)):
                holders.setdefault(exact_key, []).append(entry)
        return holders

    def members(self, product_ids: Collection[str], count: int | None) -> dict[str, StoredOffer]:
        if not (product_ids and count):
            return {row[0]: _stored(row) for row in self._among(_LIVE.order_by(_O.key), _O.product_id, product_ids)}
        found: dict[str, StoredOffer] = {}
        for product_id in product_ids:  # two short index ranges each, however large the product is
            own = _LIVE.where(_O.product_id == product_id).limit(count)
            rows = [row for part in (_O.entry.is_not(None), _O.entry.is_(None)) for row in self._rows(own.where(part))]
            found |= {row[0]: _stored(row) for row in rows[:count]}
        return found

    def products(self, product_ids: Collection[str]) -> dict[str, ProductSummary]:
        rows = self._among(select(_P.product_id, _P.summary, _P.born), _P.product_id, product_ids)
        return {product_id: msgspec.structs.replace(_summary(packed), born=born) for product_id, packed, born in rows}

    def reviews(self, review_ids: Collection[str]) -> dict[str, Review]:
        rows = self._among(select(tables.reviews), tables.reviews.c.review_id, review_ids)
        return {row[0]: Review(*row) for row in rows}

    def reviews_against(self, product_ids: Collection[str]) -> dict[str, Review]:
        rows = self._among(select(tables.reviews), tables.reviews.c.other_product_id, product_ids)
        return {row[0]: Review(*row) for row in rows}

    def latest_readings(self, count: int) -> list[Reading]:
        query = select(_O.reading).where(_O.entry > 0).order_by(_O.entry.desc()).limit(count)
        return [_reading(reading) for (reading,) in self._rows(query)]

    def verdicts(self, keys: Collection[str]) -> list[StandingVerdict]:
        sides = (tables.verdicts.c.left_key, tables.verdicts.c.right_key)
        rows = {row[:2]: row for side in sides for row in self._among(select(tables.verdicts), side, keys)}
        return [StandingVerdict(*row[:4], *map(_reading, row[4:])) for _, row in sorted(rows.items())]

    def commit(self, changes: Changes, revision: int, footprint: Footprint | None = None) -> None:
        if connection := self._turn.get():
            with explained(self._database):
                Commit(self._database, connection, changes).write(revision, footprint)
                connection.commit()
        else:
            with self._transaction() as connection:
                Commit(self._database, connection, changes).write(revision, footprint)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with explained(self._database), self._database.engine.connect() as connection:
            with lock_wait():
                connection.execute(update(tables.state).values(revision=_STATE.revision))
            token = self._turn.set(connection)
            try:
                yield
            finally:
                self._turn.reset(token)

    def entries_after(self, watermark: int, count: int) -> tuple[Entries, Vectors]:
        query = select(_O.entry, _O.vector).where(_O.entry > watermark, fence.still_of(self._encoder))
        rows = self._rows(query.order_by(_O.entry).limit(count))
        return np.array([row[0] for row in rows], np.int64), unpack_vectors([row[1] for row in rows])

    def retired_entries(self, count: int) -> list[int]:
        return [entry for (entry,) in self._rows(select(tables.retired).limit(count))]

    def mark_indexed(self, index_id: str, watermark: int, removed: Collection[int] = ()) -> None:
        with self._transaction() as connection:
            own = update(tables.state).where(_STATE.encoder == self._encoder) if self._encoder else update(tables.state)
            if connection.execute(own.values(index_id=index_id, watermark=watermark)).rowcount:
                delete_rows(self._database, connection, tables.retired.c.entry, removed)

    def outbox(self, count: int) -> list[Outgoing]:
        box = tables.outbox.c
        oldest = select(box.sequence, func.length(box.value).label("size")).order_by("sequence").limit(count).subquery()
        before = func.sum(oldest.c.size).over(order_by=oldest.c.sequence) - oldest.c.size
        sized = select(oldest.c.sequence, before.label("earlier")).subquery()
        last = select(func.max(sized.c.sequence)).where(sized.c.earlier < OUTBOX_BYTES).scalar_subquery()
        rows = self._rows(select(tables.outbox).where(box.sequence <= last).order_by("sequence"))
        return [Outgoing(*row) for row in rows]

    def mark_sent(self, sequence: int) -> None:
        with self._transaction() as connection:
            connection.execute(delete(tables.outbox).where(tables.outbox.c.sequence <= sequence))

    def arrangement(self) -> str | None:
        stamp: str | None = self._rows(select(_STATE.arrangement))[0][0]
        return stamp

    def assignments(self) -> Iterator[Mapping[str, str]]:
        query = select(_O.key, _O.product_id, _O.placement).where(_O.offer.is_not(None))
        for key, product_id, placement in self._stream(query, _O.key):
            shop, offer_id = split_key(key)
            if shop != DATASHEETS:
                outcome = "match" if placement == "confirmed" else placement
                yield {"shop": shop, "offer_id": offer_id, "product_id": product_id, "outcome": outcome}

    def product_records(self) -> Iterator[Product]:
        query = select(_P.product_id, _P.summary, _P.sequence, _P.event_id)
        for _, summary, sequence, event_id in self._stream(query, _P.product_id):
            record = _summary(summary).record()
            record.sequence, record.event_id = sequence, event_id
            yield record

    def close(self) -> None:
        self._database.close()
