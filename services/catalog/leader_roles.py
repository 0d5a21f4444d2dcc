"""Work that one worker does for all: the relay, the indexer, and the catalog statistics for the metrics.

A leader role is a lock that PostgreSQL frees when its holder dies or falls silent. A worker that was frozen may
finish the round that it had begun, so each round must be safe beside its successor's.
"""

from typing import Literal

from sqlalchemy import Connection, func, select, text

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.opened import explained

LEASE_SECONDS = 10
_LOCKS = {"relay": 0x6F66666572_01, "index": 0x6F66666572_02, "census": 0x6F66666572_10}


def catalog_id(database: Database) -> str:
    """What tells the workers of one catalog from those of another."""
    with explained(database), database.engine.connect() as connection:
        return str(connection.scalar(select(tables.state.c.catalog_id)))


class LeaderRole:
    def __init__(self, database: Database, name: Literal["relay", "index", "census"]) -> None:
        self._database, self._lock = database, _LOCKS[name]
        self._connection: Connection | None = None
        self._held = False
        database.require_primary()  # a standby would grant the lock a second time

    def claim(self) -> bool:
        """Takes the role if it is free, or renews the lease. Returns whether this worker has it."""
        try:
            with explained(self._database):
                if self._connection is None:
                    self._connection = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                    self._connection.execute(text(f"SET idle_session_timeout = '{LEASE_SECONDS}s'"))
                question = text("SELECT true") if self._held else func.pg_try_advisory_lock(self._lock).select()
                self._held = bool(self._connection.scalar(question))
        except BaseException:
            self.close()
            raise
        return self._held

    def close(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()  # back in the pool, it would keep the lock
            self._connection.close()
        self._connection, self._held = None, False
