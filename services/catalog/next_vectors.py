"""Another encoder's vectors, in a column beside the live ones. The switch renames it, whatever the catalog's size."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.tables.repair import unbuilt_entries, unbuilt_offers
from offermatch.services.catalog.writing import delete_rows
from offermatch.services.domain.errors import OffermatchError

_O, _STATE, _DUE = tables.offers.c, tables.state.c, unbuilt_offers.c
_NO_BUILD = dict.fromkeys(("next_encoder", "builder", "next_index_id", "built_to"))


class NextVectors:
    def __init__(self, catalog: WholeCatalog) -> None:
        self._catalog, self._database, self._builder = catalog, catalog.database, secrets.token_hex(8)

    def begin(self, encoder: str | None) -> Any:
        """Takes over from any earlier run, and returns the state that it left. From now on workers note changes."""
        with self._catalog.locked() as (connection, state):
            afresh = _NO_BUILD if state.next_encoder != encoder else {}
            connection.execute(
                update(tables.state).values(afresh | {"next_encoder": encoder, "builder": self._builder})
            )
            return state

    @contextmanager
    def locked(self) -> Iterator[tuple[Connection, Any]]:
        with self._catalog.locked() as (connection, state):
            if state.builder != self._builder:
                raise OffermatchError(
                    "Another `catalog reindex` has taken over", "Let that one finish. This one is no longer needed."
                )
            yield connection, state

    def keys_after(self, key: str, count: int) -> list[str]:
        return self._catalog.column(select(_O.key).where(_O.key > key).order_by(_O.key).limit(count))

    def overdue(self, after: str, count: int | None) -> list[str]:
        return self._catalog.column(select(_DUE.key).where(_DUE.key > after).order_by(_DUE.key).limit(count))

    def retired(self, count: int) -> list[int]:
        return self._catalog.column(select(unbuilt_entries).limit(count))

    def forget(self, entries: Collection[int]) -> None:
        with self.locked() as (connection, _):
            delete_rows(self._database, connection, unbuilt_entries.c.entry, entries)

    def store(self, connection: Connection, vectors: Mapping[str, bytes | None], read_at: int) -> None:
        """An offer that has changed since the revision `read_at` stays overdue."""
        if vectors:
            replacing = "ON CONFLICT (key) DO UPDATE SET next_vector = excluded.next_vector"
            self._database.insert(connection, tables.offers, ("key", "next_vector"), list(vectors.items()), replacing)
            stored = _DUE.key.in_(select(self._database.values(vectors)))
            connection.execute(delete(unbuilt_offers).where(stored, _DUE.revision <= read_at))

    def note_progress(self, connection: Connection, index_id: str, key: str) -> None:
        connection.execute(update(tables.state).values(next_index_id=index_id, built_to=key))

    def switch(self, connection: Connection, index_id: str, watermark: int) -> None:
        """No log of commits tells of its revision, so every batch in flight is overtaken, and meets the fence."""
        unknown = unbuilt_entries.c.entry.not_in(select(tables.retired))
        connection.execute(insert(tables.retired).from_select(["entry"], select(unbuilt_entries).where(unknown)))
        live = {"encoder": _STATE.next_encoder, "index_id": index_id, "watermark": watermark, "reread_to": ""}
        connection.execute(update(tables.state).values(revision=_STATE.revision + 1, indexed_at=0, **live))
        self._end(connection, "DROP COLUMN vector", "RENAME COLUMN next_vector TO vector")

    def discard(self, connection: Connection) -> None:
        self._end(connection, "DROP COLUMN next_vector")

    def _end(self, connection: Connection, *alterations: str) -> None:
        connection.execute(delete(unbuilt_offers))
        connection.execute(delete(unbuilt_entries))
        connection.execute(update(tables.state).values(_NO_BUILD))
        if connection.dialect.name == "postgresql":
            # A running backup holds the table, and the workers would queue behind this wait.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '3s'")
        for alteration in (*alterations, f"ADD COLUMN next_vector {_O.next_vector.type.compile(connection.dialect)}"):
            connection.exec_driver_sql(f"ALTER TABLE offers {alteration}")
