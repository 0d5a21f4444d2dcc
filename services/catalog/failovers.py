"""A standby that becomes the primary may lack the last commits, whose revisions and sequences would be used again.

PostgreSQL begins a new timeline at each promotion. The first connection to see it notes where the catalog stands,
before anything else can commit. So each process can tell whether what it knew is gone, however far others have got.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import event

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.fence import Fenced
from offermatch.services.domain.changes import OUTDATED_INDEX
from offermatch.services.domain.errors import Unavailable

SKIPPED_SEQUENCES = 10_000_000  # left to the events of lost commits, which consumers may have

_TIMELINE = """SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
    AND has_table_privilege('failovers', 'INSERT') THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END"""
_NOTED = "SELECT max(timeline) FROM failovers"

log = logging.getLogger("offermatch.catalog")


class FailoverGuard:
    """Sees each new connection to PostgreSQL before its first use, so it works on the driver's own connections."""

    def __init__(self, database: Database, known_revision: Callable[[], int]) -> None:
        self._name, self._known_revision = database.name, known_revision
        self._errors = database.engine.dialect.loaded_dbapi
        self.timeline = 0  # the latest that this process has been connected to
        with database.engine.connect() as connection:
            self._inspect(connection.connection.driver_connection)
        event.listen(database.engine, "connect", self._admit)

    def _admit(self, connection: Any, _: object) -> None:
        try:
            self._inspect(connection)
        except BaseException:
            connection.close()
            raise

    def _inspect(self, connection: Any) -> None:
        # In this order: another thread may be admitted meanwhile, and learn a revision of the new timeline.
        revision = self._known_revision()
        known, timeline = self.timeline, self._timeline_of(connection)
        if timeline is None or timeline == known:
            return
        if timeline < known:
            remedy = "Shut the former primary down. If the catalog was restored on purpose, start this process again."
            raise Unavailable(
                f"The catalog {self._name}", "the host that answers was the primary before a failover", remedy
            )
        with connection.transaction():
            if _value(connection, _NOTED) != timeline:
                _note(connection, timeline)
            kept = _value(connection, "SELECT min(revision) FROM failovers WHERE timeline > %s", known)
            if lost := known and kept < revision:
                connection.execute("SELECT FROM state FOR UPDATE")
                _mark_lost(connection, timeline)
        if lost:
            cause = f"The catalog {self._name} lost its last commits in a failover"
            raise Fenced(cause, "Start this process again, and run `offermatch catalog republish`.")
        self.timeline = timeline

    def _timeline_of(self, connection: Any) -> int | None:
        """None where this connection cannot commit, or the server hides its log, as Aurora does."""
        try:
            with connection.transaction():
                digits = _value(connection, _TIMELINE)
        except self._errors.Error:
            if connection.closed:
                raise
            return None
        return int(digits, 16) if digits else None


def _note(connection: Any, timeline: int) -> None:
    revision, sequence = connection.execute("SELECT revision, sequence FROM state FOR UPDATE").fetchone()
    if (noted := _value(connection, _NOTED)) == timeline:
        return
    is_failover = noted is not None and noted < timeline  # else the catalog is new, or came from a dump
    skipped = SKIPPED_SEQUENCES if is_failover and sequence else 0
    connection.execute("DELETE FROM failovers WHERE timeline >= %s", [timeline])
    connection.execute(
        "INSERT INTO failovers (timeline, noticed_at, revision, sequence, skipped, checked, lost) "
        "VALUES (%s, %s, %s, %s, %s, %s, false)",
        [timeline, time.time(), revision, sequence, skipped, not is_failover],
    )
    if is_failover:
        # A revision with no entry in the log of commits overtakes every batch that was begun before it.
        connection.execute("UPDATE state SET revision = revision + 1, sequence = sequence + %s", [skipped])
        log.warning("PostgreSQL has failed over; the catalog goes on from revision %d on the new primary", revision)


def _mark_lost(connection: Any, timeline: int) -> None:
    if connection.execute("UPDATE failovers SET lost = true WHERE timeline = %s AND NOT lost", [timeline]).rowcount:
        connection.execute("UPDATE state SET restored = true, index_id = %s, watermark = 0", [OUTDATED_INDEX])


def _value(connection: Any, query: str, *parameters: object) -> Any:
    return connection.execute(query, parameters or None).fetchone()[0]
