"""A catalog's database, opened: taken, migrated, checked, and ready for queries."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Column, Connection, Row, func, select, update
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from offermatch.services.catalog import fence, migrations, queries, tables
from offermatch.services.catalog.closing import set_closed
from offermatch.services.catalog.databases import GUEST, Database, Sqlite, Values, are_numbers
from offermatch.services.catalog.databases.port import named_rows
from offermatch.services.catalog.failovers import FailoverGuard
from offermatch.services.catalog.queries import Query
from offermatch.services.catalog.stored_model import write_model
from offermatch.services.domain import read_limit
from offermatch.services.domain.changes import Head, ModelCopy
from offermatch.services.domain.errors import OffermatchError, Unavailable

_ROWS_AT_ONCE = 16
_STATE = tables.state.c


@contextmanager
def explained(database: Database) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
            remedy = "Check --catalog, and that the database is up and its disk has room."
            raise Unavailable(f"The catalog {database.name}", error.orig, remedy) from None
        cause = f"The catalog {database.name} failed: {str(error.orig).splitlines()[0]}"
        raise OffermatchError(
            cause, "Check that --catalog names an undamaged catalog, and that this user may write to it."
        ) from None


def checked_state(database: Database, connection: Connection, encoder: str | None) -> Any:
    state = connection.execute(select(tables.state)).one()
    fence.check_encoder(database, state, encoder)
    return state


def inspect_catalog(database: Database, encoder: str) -> str:
    """Its state in words, without taking or changing it."""
    with explained(database), database.engine.connect() as connection:
        version = migrations.version_of(connection)
        if version != migrations.LATEST:
            return f"format {version}, which the next run migrates" if version else "empty"
        state = checked_state(database, connection, encoder)
        unsent = connection.scalar(select(func.count()).select_from(tables.outbox))
        return f"format {version}, {state.sequence:,} events, {unsent:,} of them unsent"


class OpenCatalog:
    _encoder: str | None = None
    _revision = 0  # the latest that this process has seen
    _guard: FailoverGuard | None = None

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
                self.catalog_id: str = checked_state(database, connection, encoder).catalog_id
                if self._owner:
                    connection.execute(update(tables.state).values(owner=self._owner))
            if not isinstance(database, Sqlite):
                with explained(database):
                    self._guard = FailoverGuard(database, lambda: self._revision)
        except BaseException:
            database.close()
            raise

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with explained(self._database), self._database.engine.begin() as connection:
            yield connection

    def _rows(self, query: Query, **parameters: object) -> Sequence[Row[*tuple[Any, ...]]]:
        """Raises ReadTooMuch past the limit of the batch in hand."""
        rows, size = self._first_rows(query, read_limit.room(), parameters)
        read_limit.count_read(size)
        return rows

    def _tuples(self, query: Query, **parameters: object) -> Sequence[Any]:
        """As `_rows`, but faster, for a query that is built once. Columns have no names."""
        rows, size = self._first_rows(query, read_limit.room(), parameters, plain=True)
        read_limit.count_read(size)
        return rows

    def _page(self, query: Query) -> Sequence[Row[*tuple[Any, ...]]]:
        """Its first rows, for a caller that can do without the rest or asks again."""
        return self._first_rows(query, read_limit.MOST_READ, {})[0]

    def _first_rows(
        self, query: Query, most_bytes: int | None, parameters: dict[str, object], plain: bool = False
    ) -> tuple[Sequence[Any], int]:
        """It stops once they have so many bytes, and gives that count too."""
        database, large = self._database, queries.large_columns(query) if most_bytes else []
        if large and database.fetches_whole:
            query, parameters = queries.first_bytes(query), parameters | {"most_bytes": most_bytes}
        opened = database.cursor(query, parameters) if plain else named_rows(database.reader, query, parameters)
        with explained(database), opened as cursor:
            if not (most_bytes and large):
                return cursor.fetchall(), 0
            rows, size = list[Any](), 0
            while size < most_bytes and (some := cursor.fetchmany(_ROWS_AT_ONCE)):
                rows += some
                size += sum([len(row[at] or b"") for at in large for row in some])
            return rows, size

    def _among(self, query: Query, column: Column[Any], values: Values) -> Sequence[Any]:
        if not values:
            return []
        restricted = queries.among(type(self._database), query, column, are_numbers(values))
        return self._tuples(restricted, values=self._database.packed(values))

    def _stream(self, query: Query, key: Column[Any], last: object = "") -> Iterator[Any]:
        """In pages by the query's first column, so that no transaction stays open while the caller works."""
        while page := self._page(query.where(key > last).order_by(key).limit(10_000)):
            yield from page
            last = page[-1][0]

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction()

    def keep_model(self, model: ModelCopy, replace: bool) -> str | None:
        before = self._rows(select(_STATE.model))[0][0]
        if before == model.name or (before and not replace):
            return None
        with self._transaction() as connection:
            before = connection.scalar(update(tables.state).values(revision=_STATE.revision).returning(_STATE.model))
            if before == model.name or (before and not replace):  # workers may start together
                return None
            checked_state(self._database, connection, self._encoder)
            write_model(connection, model)
        return before or ""

    def keep_prices_for(self, days: int) -> None:
        """The catalog remembers it, so that a command without the setting expires nothing early."""
        with self._transaction() as connection:
            connection.execute(update(tables.state).values(price_history_days=days))

    def set_closed(self, closed: bool) -> None:
        with self._transaction() as connection:
            set_closed(connection, closed)

    def head(self) -> Head:
        known = self._revision
        [state] = self._rows(queries.HEAD)
        fence.check_unchanged(self._database.name, state, self._owner, self._encoder, known)
        self._has_seen(state.revision)
        return Head(*state[2:])

    def spare_memory(self) -> None:
        self._database.spare_memory()

    def _has_seen(self, revision: int) -> None:
        self._revision = max(self._revision, revision)

    def close(self) -> None:
        self._database.close()
