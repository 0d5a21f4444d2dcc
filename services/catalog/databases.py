"""All that differs between the two databases: connecting, owning, and passing many values at once."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import filelock
import orjson
from sqlalchemy import (
    URL,
    BigInteger,
    BindParameter,
    Connection,
    Engine,
    Table,
    TableValuedAlias,
    Text,
    bindparam,
    create_engine,
    event,
    func,
)
from sqlalchemy import cast as sql_cast
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from offermatch.services.catalog.rehearsal import allow_rehearsals
from offermatch.services.domain.errors import OffermatchError

Rows = Sequence[tuple[Any, ...]]
Values = Collection[str] | Collection[int]

GUEST = "guest"  # in place of a team: it takes no lock, and works beside whoever owns the catalog

_OWNER_LOCK = 0x6F66666572  # any number that other programs are unlikely to use
_SCHEMA_LOCK = _OWNER_LOCK + 1
_TEAM_LOCKS = 0x6F666674  # the first half of each team's key
_OTHER_TEAMS = """SELECT count(*) FROM pg_locks JOIN pg_database ON database = oid AND datname = current_database()
    WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %s AND objid <> %s"""
# Both ends give up on a silent peer within about half a minute.
_CLIENT = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_SESSION = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_user_timeout": "30s",
    "idle_in_transaction_session_timeout": "15s",  # frees the catalog lock of a frozen worker
    "enable_seqscan": "off",  # every lookup here is by key, and statistics lag
    "jit": "off",
}


class Database(Protocol):
    engine: Engine
    reader: Engine  # for one statement that writes nothing
    name: str  # safe to show: it has no password
    team: str | None  # what the workers that share it have in common; None where one process owns it

    def own(self) -> None:
        """Until `close`. Raises OffermatchError if a process outside the team does."""

    def begin_schema_change(self, connection: Connection) -> None:
        """Makes a migration all or nothing."""

    def unsynced(self) -> AbstractContextManager[Connection]:
        """A transaction that does not wait for the disk. A power cut may undo it, until a later one has waited."""

    def values(self, values: Values) -> TableValuedAlias:
        """One parameter, as a table with the column `value`. There is at least one."""
        return self.table_of(bindparam(None, self.packed(values)), are_numbers(values))

    @staticmethod
    def table_of(parameter: BindParameter[Any], numbers: bool) -> TableValuedAlias:
        """The parameter is to hold `packed` values."""

    def packed(self, values: Values) -> object: ...

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None: ...

    def close(self) -> None: ...


def are_numbers(values: Values) -> bool:
    return not isinstance(next(iter(values)), str)


def connect(location: str, team: str | None = None) -> Database:
    """Nothing is opened until first use. Only PostgreSQL can be shared by a team."""
    # A mistyped URL is no path: errors show a path, and would show its password.
    if not re.search(r"://|^postgres\S*:|password\s*=", location):
        return Sqlite(Path(location), team if team == GUEST else None)
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise OffermatchError(
            "The catalog's URL is not understood", "Give a file's path, or postgresql://USER@HOST/NAME."
        )
    if location.split(":", 2)[-1].count("@") > 1:
        raise OffermatchError("The catalog's URL holds more than one @", "In a password, write it as %40.")
    return Postgres(url, team)


class Taken(OffermatchError):
    """Another process owns the catalog."""


def _taken(name: str) -> Taken:
    return Taken(
        f"Another offermatch process is using the catalog {name}",
        "Stop it, or use another catalog. Only workers and `serve` can share one, on PostgreSQL and Milvus, "
        "with the same Kafka, topic prefix and pictures.",
    )


class Sqlite(Database):
    def __init__(self, path: Path, team: str | None = None) -> None:
        self.name, self.team = str(path), team
        self._lock = filelock.FileLock(f"{path.resolve()}.lock", thread_local=False)
        # The connection that wrote last is the only one whose page cache is still good.
        url = URL.create("sqlite", database=str(path))
        self.engine = self.reader = create_engine(url, connect_args={"timeout": 60}, pool_use_lifo=True)
        event.listen(self.engine, "connect", self._configure)
        allow_rehearsals(self.engine, has_written=lambda connection: connection.in_transaction)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        for pragma in ("page_size=4096", "journal_mode=WAL", "synchronous=FULL", "wal_autocheckpoint=16000"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA cache_size=-32000")
        connection.execute("PRAGMA mmap_size=268435456")

    def own(self) -> None:
        try:
            if not self.team:
                self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise _taken(self.name) from None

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
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks}) {suffix}", list(rows))

    def close(self) -> None:
        self.engine.dispose()
        self._lock.release()


class Postgres(Database):
    def __init__(self, url: URL, team: str | None) -> None:
        self.team = team
        self.name = url.set(query={}).render_as_string(hide_password=True)
        url = url.set(drivername="postgresql+psycopg", query={**_CLIENT, **url.query})
        # A prepared statement would keep the plan made while a table was still empty.
        self.engine = create_engine(url, connect_args={"prepare_threshold": None})
        event.listen(self.engine, "connect", self._configure)
        self.reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")  # one round trip, not three
        allow_rehearsals(self.engine, self._has_written)
        self._owner: Connection | None = None

    def _configure(self, connection: Any, _: object) -> None:
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SESSION.items()))
        # Every connection of a team holds its locks, so they come back after the server has restarted.
        if self.team and self.team != GUEST and not self._share(connection, zlib.crc32(self.team.encode()) >> 1):
            connection.close()
            raise _taken(self.name)
        connection.commit()

    @staticmethod
    def _share(connection: Any, team: int) -> bool:
        connection.execute("SELECT pg_advisory_lock_shared(%s::int, %s::int)", (_TEAM_LOCKS, team))
        [shared] = connection.execute("SELECT pg_try_advisory_lock_shared(%s)", (_OWNER_LOCK,)).fetchone()
        [others] = connection.execute(_OTHER_TEAMS, (_TEAM_LOCKS, team)).fetchone()
        return shared and not others

    @staticmethod
    def _has_written(connection: Any) -> bool:
        return connection.execute("SELECT txid_current_if_assigned()").fetchone()[0] is not None

    def own(self) -> None:
        if self.team:
            self.engine.connect().close()  # the pool keeps it open
            return
        self._owner = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not self._owner.scalar(func.pg_try_advisory_lock(_OWNER_LOCK).select()):
            raise _taken(self.name)

    def begin_schema_change(self, connection: Connection) -> None:
        connection.execute(func.pg_advisory_xact_lock(_SCHEMA_LOCK).select())  # workers may start together

    @contextmanager
    def unsynced(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection

    @staticmethod
    def table_of(parameter: BindParameter[Any], numbers: bool) -> TableValuedAlias:
        array = ARRAY(BigInteger) if numbers else ARRAY(Text)
        return func.unnest(sql_cast(parameter, array)).table_valued("value").render_derived()

    def packed(self, values: Values) -> object:
        return list(values)

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None:
        arrays = ", ".join(f"%b::{table.c[name].type.compile(self.engine.dialect)}[]" for name in columns)
        statement = f"INSERT INTO {table} ({', '.join(columns)}) SELECT * FROM unnest({arrays}) {suffix}"
        connection.exec_driver_sql(statement, tuple(map(list, zip(*rows, strict=True))))

    def close(self) -> None:
        if self._owner:
            self._owner.invalidate()
        self.engine.dispose()
