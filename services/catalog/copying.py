"""A catalog as it stands, in a scratch SQLite file that nothing connects to the original."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, delete, select

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import GUEST, Sqlite, connect
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.snapshot import snapshot_of
from offermatch.services.domain.errors import OffermatchError

_ROWS_AT_ONCE = 256
# The original's unsent events and its place in its inputs say nothing of the copy.
_LEFT_BEHIND = (tables.outbox, tables.positions, tables.commits, tables.gaps)


def copy_catalog(location: str, file: Path) -> None:
    """It only reads the original, so a catalog of an earlier release is not migrated."""
    with closing(connect(location, GUEST)) as original, closing(Sqlite(file)) as copy:
        missing = OffermatchError(f"There is no catalog at {original.name}", "Check --shadow.")
        if isinstance(original, Sqlite) and not Path(location).is_file():
            raise missing
        with snapshot_of(original) as source:
            if not (version := migrations.version_of(source)):
                raise missing
            if isinstance(original, Sqlite):
                with closing(copy.engine.raw_connection()) as target:
                    source.connection.backup(target.driver_connection)
            elif version != migrations.LATEST:
                cause = f"The catalog {original.name} has format {version}, from an earlier release"
                raise OffermatchError(cause, "Upgrade its workers first.")
            with explained(copy), copy.engine.begin() as connection:
                copy.begin_schema_change(connection)
                migrations.upgrade(connection)
                if not isinstance(original, Sqlite):
                    _copy_rows(source, connection)
                for table in _LEFT_BEHIND:
                    connection.execute(delete(table))


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in tables.metadata.sorted_tables:
        target.execute(delete(table))
        for rows in source.execute(select(table)).partitions(_ROWS_AT_ONCE):
            target.execute(table.insert(), [row._asdict() for row in rows])
