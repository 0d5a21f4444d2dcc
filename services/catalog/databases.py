"""All that differs between the two databases: connecting, owning, and passing many values at once."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Protocol

import filelock
import orjson
from sqlalchemy import URL, BigInteger, Connection, Engine, Table, TableValuedAlias, Text, create_engine, event, func
from sqlalchemy import cast as sql_cast
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from offermatch.services.domain.errors import OffermatchError

Rows = Sequence[tuple[Any, ...]]
Values = Collection[str] | Collection[int]

_OWNER_LOCK = 0x6F66666572  # any number that other programs are unlikely to use


class Database(Protocol):
    engine: Engine
    name: str  # safe to show: it has no password

    def own(self) -> None:
        """Until `close`. Raises OffermatchError if another process does."""

    def begin_schema_change(self, connection: Connection) -> None:
        """Makes a migration all or nothing."""

    def values(self, values: Values) -> TableValuedAlias:
        """One parameter, as a table with the column `value`. There is at least one."""

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None: ...

    def close(self) -> None: ...


def connect(location: str) -> Database:
    """Nothing is opened until first use."""
    if "://" not in location:
        return Sqlite(Path(location))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise OffermatchError(
            "The catalog's URL is not understood", "Give a file's path, or postgresql://USER@HOST/NAME."
        )
    return Postgres(url)


def _taken(name: str) -> OffermatchError:
    return OffermatchError(
        f"Another offermatch process is using the catalog {name}", "Stop it, or use another catalog."
    )


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._lock = filelock.FileLock(f"{path.resolve()}.lock", thread_local=False)
        self.engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 60})
        event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        for pragma in ("page_size=8192", "journal_mode=WAL", "synchronous=FULL", "wal_autocheckpoint=8000"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA cache_size=-32000")

    def own(self) -> None:
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise _taken(self.name) from None

    def begin_schema_change(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins only before INSERT, UPDATE and DELETE

    def values(self, values: Values) -> TableValuedAlias:
        return func.json_each(orjson.dumps(list(values)).decode()).table_valued("value")

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None:
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks}) {suffix}", list(rows))

    def close(self) -> None:
        self.engine.dispose()
        self._lock.release()


class Postgres:
    def __init__(self, url: URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        # A prepared statement would keep the plan made while a table was still empty.
        self.engine = create_engine(url, connect_args={"prepare_threshold": None})
        event.listen(self.engine, "connect", self._configure)
        self._owner: Connection | None = None

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        # The first frees the catalog lock of a stalled worker. Every lookup here is by key, and statistics lag.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'; SET enable_seqscan = off; SET jit = off")
        connection.commit()

    def own(self) -> None:
        self._owner = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not self._owner.scalar(func.pg_try_advisory_lock(_OWNER_LOCK).select()):
            raise _taken(self.name)

    def begin_schema_change(self, connection: Connection) -> None:
        """Every statement is in the transaction already."""

    def values(self, values: Values) -> TableValuedAlias:
        array = ARRAY(Text) if isinstance(next(iter(values)), str) else ARRAY(BigInteger)
        return func.unnest(sql_cast(list(values), array)).table_valued("value").render_derived()

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None:
        arrays = ", ".join(f"%b::{table.c[name].type.compile(self.engine.dialect)}[]" for name in columns)
        statement = f"INSERT INTO {table} ({', '.join(columns)}) SELECT * FROM unnest({arrays}) {suffix}"
        connection.exec_driver_sql(statement, tuple(map(list, zip(*rows, strict=True))))

    def close(self) -> None:
        if self._owner:
            self._owner.invalidate()
        self.engine.dispose()
