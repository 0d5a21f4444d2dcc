"""A catalog for the commands that work on all of it, as its owner or as a guest beside its workers."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import Column, Connection, Select, select, update

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import GUEST, Database, Sqlite, connect
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import OffermatchError, Overtaken
from offermatch.services.domain.offers import Update
from offermatch.services.domain.packing import unpack_offer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.statistics import ShopCounts

Result = TypeVar("Result")

_O, _STATE = tables.offers.c, tables.state.c


class Version(NamedTuple):
    """The last that was seen of an offer. A deleted one has no place."""

    update: Update
    product_id: str | None
    placement: str | None
    price_status: str | None


def require_catalog(location: str) -> None:
    """A mistyped path makes no new catalog. An old format is migrated, which needs the catalog to itself."""
    with closing(connect(location)) as database, explained(database):
        version = None
        if not isinstance(database, Sqlite) or Path(location).is_file():
            with database.engine.connect() as connection:
                version = migrations.version_of(connection)
    if not version:
        raise OffermatchError(
            f"There is no catalog at {database.name}", "Check --catalog. `match` or `catalog import` creates a catalog."
        )
    if version != migrations.LATEST:
        SqlCatalog(connect(location), None).close()


def beside_workers(catalog: Catalog, attempt: Callable[[Head], Result]) -> Result:
    """`attempt` reads and commits. If a worker gets in between, it runs once more while the workers wait."""
    head = catalog.head()
    try:
        return attempt(head)
    except OffermatchError:
        raise
    except Exception as error:
        if not isinstance(error, Overtaken) and catalog.head().revision == head.revision:
            raise
    with catalog.turn():
        return attempt(catalog.head())


class WholeCatalog(SqlCatalog):
    @classmethod
    def existing(cls, location: str, guest: bool = False) -> Self:
        """Whatever its encoder."""
        require_catalog(location)
        return cls(connect(location, GUEST if guest else None), None)

    @property
    def database(self) -> Database:
        return self._database

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        return list(self._rows(query))

    def column(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        return [row[0] for row in self._rows(query)]

    def pages(self, query: Select[*tuple[Any, ...]], key: Column[Any]) -> Iterator[Any]:
        return self._stream(query, key)

    def state(self) -> Any:
        return self._rows(select(tables.state))[0]

    @contextmanager
    def locked(self) -> Iterator[tuple[Connection, Any]]:
        """A transaction under the catalog lock, with the state. It is no commit: no batch is overtaken by it."""
        with self._transaction() as connection:
            lock = update(tables.state).values(revision=_STATE.revision).returning(tables.state)
            yield connection, connection.execute(lock).one()

    def set_state(self, **values: object) -> None:
        with self._transaction() as connection:
            connection.execute(update(tables.state).values(values))

    def insist_on(self, encoder: str) -> None:
        """From now on this process is fenced, like a worker, if the catalog switches to another."""
        self._encoder = encoder

    def sequence(self) -> int:
        return int(self._rows(select(_STATE.sequence))[0][0])

    def product_ids(self, after: str = "") -> Iterator[str]:
        column = tables.products.c.product_id
        return (product_id for (product_id,) in self._stream(select(column), column, after))

    def versions(self) -> Iterator[Version]:
        """Representatives come first, as they entered the index. Reference offers are among them."""
        columns = (_O.key, _O.offer, _O.updated_at, _O.product_id, _O.placement, _O.price_status)
        # The sum keeps SQLite on the key's index: by the entry's, it would sort all the rest for every page.
        others = select(_O.key.label("page"), *columns).where((_O.entry + 0).is_(None))
        for rows in (self._stream(select(_O.entry, *columns), _O.entry, 0), self._stream(others, _O.key)):
            for _, key, offer, updated_at, *place in rows:
                yield Version(Update(key, offer and unpack_offer(offer), updated_at, []), *place)

    def all_shop_counts(self) -> dict[str, ShopCounts]:
        rows = self._stream(select(tables.shop_counts), tables.shop_counts.c.shop)
        return {shop: ShopCounts(*counts) for shop, *counts in rows}

    def judged_keys(self) -> Iterator[str]:
        """The left offer of every verdict, once."""
        column = tables.verdicts.c.left_key
        return (key for (key,) in self._stream(select(column).distinct(), column))
