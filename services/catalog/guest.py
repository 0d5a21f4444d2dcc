"""A catalog opened beside whoever owns it, to read it and to queue questions."""

from contextvars import ContextVar

from sqlalchemy import select

from offermatch.services.catalog import tables
from offermatch.services.catalog.bulk import WholeCatalog, require_catalog
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.opened import checked_state
from offermatch.services.domain.changes import Head


class GuestCatalog(WholeCatalog):
    """It takes no lock, so two reads may see different commits. It must not commit."""

    def __init__(self, location: str, encoder: str | None = None) -> None:
        require_catalog(location)
        self._database, self._turn = connect(location), ContextVar("turn", default=None)
        try:
            with self._transaction() as connection:
                self.catalog_id = checked_state(self._database, connection, encoder).catalog_id
        except BaseException:
            self.close()
            raise

    def head(self) -> Head:
        return Head(*self._rows(select(*(tables.state.c[name] for name in Head._fields)))[0])
