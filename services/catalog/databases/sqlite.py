"""SQLite: one file, with one owner."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

import filelock
import orjson
from sqlalchemy import (
    URL,
    BindParameter,
    Boolean,
    Connection,
    Table,
    TableValuedAlias,
    TextClause,
    create_engine,
    event,
    func,
    text,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from offermatch.services.catalog.databases.port import Cursor, Database, Query, Rows, Taken, Term, Values, named_rows
from offermatch.services.catalog.dry_run import allow_dry_runs

_FULL_TEXT = text("""SELECT product_id, ordinal FROM search_documents WHERE ordinal IN (
    SELECT rowid FROM search_index WHERE search_index MATCH :sought ORDER BY rowid DESC LIMIT :most
) ORDER BY ordinal DESC""")


@lru_cache(maxsize=128)
def _as_plain_sql(query: Query) -> tuple[str, dict[str, object]] | None:
    """With its constant parameters. None if a column needs converting."""
    if any(isinstance(each.type, Boolean) for each in query.selected_columns):
        return None
    compiled = query.compile(dialect=sqlite.dialect(paramstyle="named"))
    return str(compiled), dict(compiled.params)


class Sqlite(Database):
    fetches_whole = False
    _mapped_bytes = 256 * 1024 * 1024  # of the file, by each new connection

    def __init__(self, path: Path, team: str | None = None) -> None:
        self.name, self.team = str(path), team
        self._lock = filelock.FileLock(f"{path.resolve()}.lock", thread_local=False)
        # The connection that wrote last is the only one whose page cache is still good.
        url = URL.create("sqlite", database=str(path))
        self.engine = self.reader = create_engine(url, connect_args={"timeout": 60}, pool_use_lifo=True)
        event.listen(self.engine, "connect", self._configure)
        allow_dry_runs(self.engine, has_written=lambda connection: connection.in_transaction)

    def _configure(self, connection: Any, _: object) -> None:
        for pragma in ("page_size=4096", "journal_mode=WAL", "synchronous=FULL", "wal_autocheckpoint=16000"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA cache_size=-32000")
        connection.execute(f"PRAGMA mmap_size={self._mapped_bytes}")

    def spare_memory(self) -> None:
        self._mapped_bytes = 0
        self.engine.dispose()

    def own(self) -> None:
        try:
            if not self.team:
                self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise Taken(self.name) from None

    def require_primary(self) -> None:
        """A file has no standby."""

    def begin_schema_change(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins only before INSERT, UPDATE and DELETE

    @contextmanager
    def unsynced(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            driver = connection.connection
            driver.cursor().execute("PRAGMA synchronous=NORMAL")
            try:
                with connection.begin():
                    yield connection
            finally:
                driver.cursor().execute("PRAGMA synchronous=FULL")

    @staticmethod
    def table_of(parameter: BindParameter[Any], numbers: bool) -> TableValuedAlias:
        return func.json_each(parameter).table_valued("value")

    def packed(self, values: Values) -> object:
        return orjson.dumps(list(values)).decode()

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None:
        # The driver takes longer over a None than over any value, and most feeds leave most fields out.
        cells = list(zip(*rows, strict=True))
        filled = [not at or each[0] is not None or each.count(None) < len(each) for at, each in enumerate(cells)]
        marks = ", ".join(["?" if each else "NULL" for each in filled])
        bound = list(rows if all(filled) else zip(*compress(cells, filled), strict=True))
        connection.exec_driver_sql(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks}) {suffix}", bound)

    @contextmanager
    def cursor(self, query: Query, parameters: Mapping[str, object]) -> Iterator[Cursor]:
        """The driver's own: SQLAlchemy takes several times as long as SQLite over a short query."""
        if not (plain := _as_plain_sql(query)):
            with named_rows(self.reader, query, parameters) as cursor:
                yield cursor
            return
        statement, constants = plain
        try:
            with closing(self.reader.raw_connection()) as connection, closing(connection.cursor()) as driver:
                driver.execute(statement, {**constants, **parameters})
                yield driver
        except sqlite3.Error as error:
            raise DBAPIError.instance(statement, None, error, sqlite3.Error) from None

    def full_text(self, terms: Sequence[Term], limit: int) -> TextClause:
        sought = " AND ".join(f'"{each.text}"{"*" * each.prefix}' for each in terms)
        return _FULL_TEXT.bindparams(sought=sought, most=limit)

    def close(self) -> None:
        self.engine.dispose()
        self._lock.release()
