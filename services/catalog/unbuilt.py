"""While an upgrade is being built, each commit notes what the build must do again."""

from sqlalchemy import Connection, select

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.tables.repair import unbuilt_entries, unbuilt_offers
from offermatch.services.domain.changes import Changes

_O = tables.offers.c


def note_unbuilt(database: Database, connection: Connection, changes: Changes, revision: int) -> None:
    """Before the offers are written. A change of price leaves entry and vector alone, and is not noted."""
    if not changes.offers:
        return
    query = select(_O.key, _O.entry, _O.vector).where(_O.key.in_(select(database.values(changes.offers))))
    before = {key: (entry, vector) for key, entry, vector in connection.execute(query)}
    if due := [
        (key, revision)
        for key, stored in changes.offers.items()
        if not stored or before.get(key) != (stored.entry, stored.vector)
    ]:
        later = "ON CONFLICT (key) DO UPDATE SET revision = excluded.revision"
        database.insert(connection, unbuilt_offers, ("key", "revision"), due, later)
    if retired := [(entry,) for entry in changes.retired]:
        database.insert(connection, unbuilt_entries, ("entry",), retired, "ON CONFLICT DO NOTHING")
