"""PostgreSQL, which a team of workers can share."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    BindParameter,
    Connection,
    ExceptionContext,
    Table,
    TableValuedAlias,
    Text,
    TextClause,
    create_engine,
    event,
    func,
    text,
)
from sqlalchemy import cast as sql_cast
from sqlalchemy.dialects.postgresql import ARRAY

from offermatch.services.catalog.databases.port import GUEST, Database, Rows, Taken, Term, Values
from offermatch.services.catalog.dry_run import allow_dry_runs

_OWNER_LOCK = 0x6F66666572  # any number that other programs are unlikely to use
_SCHEMA_LOCK = _OWNER_LOCK + 1
_TEAM_LOCKS = 0x6F666674  # the first half of each team's key
_OTHER_TEAMS = """SELECT count(*) FROM pg_locks JOIN pg_database ON database = oid AND datname = current_database()
    WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %s AND objid <> %s"""
# The sum keeps it on the full-text index: by the ordinal's, a rare word would read every document.
_FULL_TEXT = text("""SELECT product_id, ordinal FROM search_documents
    WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(:sought AS tsquery)
    ORDER BY ordinal + 0 DESC LIMIT :most""")
_READ_ONLY = "25006"
PRIMARY = {"target_session_attrs": "read-write"}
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


class Postgres(Database):
    fetches_whole = True

    def __init__(self, url: URL, team: str | None, name: str) -> None:
        self.team, self.name = team, name
        self._needs_primary = False
        url = url.set(drivername="postgresql+psycopg", query={**_CLIENT, **url.query})
        # A prepared statement would keep the plan made while a table was still empty.
        self.engine = create_engine(url, connect_args={"prepare_threshold": None})
        event.listen(self.engine, "connect", self._configure)
        event.listen(self.engine, "do_connect", self._choose_host)
        event.listen(self.engine, "handle_error", self._leave_if_demoted)
        self.reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")  # one round trip, not three
        allow_dry_runs(self.engine, self._has_written)
        self._owner: Connection | None = None

    def _choose_host(self, _: object, __: object, ___: object, parameters: dict[str, Any]) -> None:
        if self._needs_primary:
            parameters |= PRIMARY

    @staticmethod
    def _leave_if_demoted(context: ExceptionContext) -> None:
        """That drops every pooled connection, so the next call looks for the primary again."""
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    def require_primary(self) -> None:
        if not self._needs_primary:
            self._needs_primary = True
            self.engine.dispose()

    def _configure(self, connection: Any, _: object) -> None:
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SESSION.items()))
        # Every connection of a team holds its locks, so they come back after the server has restarted.
        if self.team and self.team != GUEST and not self._share(connection, zlib.crc32(self.team.encode()) >> 1):
            connection.close()
            raise Taken(self.name)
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
        if self.team != GUEST:
            self.require_primary()
        if self.team:
            self.engine.connect().close()  # the pool keeps it open
            return
        self._owner = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not self._owner.scalar(func.pg_try_advisory_lock(_OWNER_LOCK).select()):
            raise Taken(self.name)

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
        cells = zip(columns, zip(*rows, strict=True), strict=True)
        connection.exec_driver_sql(
            statement,
            tuple(_without_nul(each) if isinstance(table.c[name].type, Text) else list(each) for name, each in cells),
        )

    def full_text(self, terms: Sequence[Term], limit: int) -> TextClause:
        sought = " & ".join(f"'{each.text}'{':*' * each.prefix}" for each in terms)
        return _FULL_TEXT.bindparams(sought=sought, most=limit)

    def close(self) -> None:
        if self._owner:
            self._owner.invalidate()
        self.engine.dispose()


def _without_nul(texts: Sequence[str | None]) -> list[str | None]:
    """A shop's text may hold that character, which PostgreSQL refuses."""
    if "\0" not in "".join(filter(None, texts)):
        return list(texts)
    return [each and each.replace("\0", "\ufffd") for each in texts]
