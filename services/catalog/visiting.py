"""A catalog opened beside whoever owns it, to read it and to queue questions."""

from contextvars import ContextVar
from pathlib import Path
from typing import Self

from sqlalchemy import select

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import Database, Sqlite, connect
from offermatch.services.catalog.opened import checked_state
from offermatch.services.catalog.whole import WholeCatalog
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import OffermatchError


class VisitedCatalog(WholeCatalog):
    """It takes no lock, so two reads may see different commits. It must not commit."""

    def __init__(self, database: Database, encoder: str | None) -> None:
        self._database, self._turn = database, ContextVar("turn", default=None)
        try:
            with self._transaction() as connection:
                version = migrations.version_of(connection)
            if not version:
                raise OffermatchError(f"There is no catalog at {database.name}", "Check --catalog.")
            if version != migrations.LATEST:  # then nothing of this release is running on it
                super().__init__(database, encoder)
            with self._transaction() as connection:
                self.catalog_id = checked_state(database, connection, encoder).catalog_id
        except BaseException:
            database.close()
            raise

    @classmethod
    def at(cls, location: str, encoder: str | None = None) -> Self:
        database = connect(location)
        if isinstance(database, Sqlite) and not Path(location).is_file():
            raise OffermatchError(f"There is no catalog at {location}", "Check --catalog.")
        return cls(database, encoder)

    def head(self) -> Head:
        return Head(*self._rows(select(*(tables.state.c[name] for name in Head._fields)))[0])
