"""The offers that wait for a picture. Each is leased to one worker, so that another takes over if that one dies."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, literal, select, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.catalog.tables.pictures import awaited
from offermatch.services.domain.ports import Catalog

LEASE_SECONDS = 30.0
PAUSE_SECONDS = 120.0  # after a first failure; it grows with the cube of their number
MOST_ATTEMPTS = 6

_A = awaited.c


class Awaited:
    def __init__(self, catalog: Catalog) -> None:
        assert isinstance(catalog, SqlCatalog)
        self._database = catalog._database

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with explained(self._database), self._database.engine.begin() as connection:
            yield connection

    def add(self, keys: Collection[str], due: float) -> None:
        if keys:
            rows = [(key, due, 0) for key in sorted(keys)]
            afresh = "ON CONFLICT (key) DO UPDATE SET due = excluded.due, attempts = 0"
            with self._transaction() as connection:
                self._database.insert(connection, awaited, ("key", "due", "attempts"), rows, afresh)

    def add_all(self) -> None:
        offers = tables.offers.c
        missing = offers.offer.is_not(None) & ~exists().where(_A.key == offers.key)
        with self._transaction() as connection:
            self._database.begin_schema_change(connection)  # workers may start together
            rows = select(offers.key, literal(0.0), literal(0)).where(missing)
            connection.execute(insert(awaited).from_select(["key", "due", "attempts"], rows))

    def claim(self, count: int, now: float) -> list[str]:
        due = select(_A.key).where(_A.due <= now).order_by(_A.due).limit(count).with_for_update(skip_locked=True)
        with self._transaction() as connection:
            if not (keys := list(connection.scalars(due))):
                return []
            connection.execute(update(awaited).where(self._among(keys)).values(due=now + LEASE_SECONDS))
        return keys

    def postpone(self, keys: Collection[str], now: float) -> None:
        """After a failure. The last one ends the waiting."""
        if keys:
            failures = _A.attempts + 1
            later = {"attempts": failures, "due": now + PAUSE_SECONDS * failures * failures * failures}
            with self._transaction() as connection:
                connection.execute(update(awaited).where(self._among(keys)).values(later))
                connection.execute(delete(awaited).where(self._among(keys), _A.attempts >= MOST_ATTEMPTS))

    def drop(self, keys: Collection[str], claimed_at: float) -> None:
        """Not those that have been added again since they were claimed."""
        if keys:
            with self._transaction() as connection:
                connection.execute(delete(awaited).where(self._among(keys), _A.due == claimed_at + LEASE_SECONDS))

    def release(self) -> None:
        """Makes all due at once. Only for a process that owns the catalog."""
        with self._transaction() as connection:
            connection.execute(update(awaited).values(due=0.0))

    def _among(self, keys: Collection[str]) -> ColumnElement[bool]:
        return _A.key.in_(select(self._database.values(keys)))
