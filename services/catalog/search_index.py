"""The full-text index of products, on either database. Any number of processes may keep it up to date together."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import func, select, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database, Term
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.tables.search import search_documents, search_progress
from offermatch.services.catalog.writing import delete_rows

# A document's ordinal is its product's size and then its serial number, so the index's own order ranks the results.
_SERIAL_BITS = 42
_LARGEST = 2**20
_O, _P, _PROGRESS = tables.offers.c, tables.products.c, search_progress.c


class Listing(NamedTuple):
    """The fields of a stored offer that people search by."""

    product_id: str
    key: str
    title: str
    brand: str | None
    mpn: str | None
    gtin: str | None


class Backlog(NamedTuple):
    """The products that the revisions after `start`, up to `end`, have changed."""

    start: int
    end: int
    sizes: dict[str, int]  # offers, by product id


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def backlog(self, count: int) -> Backlog:
        """The first so many, and the rest of the last one's revision."""
        with explained(self._database), self._database.reader.connect() as connection:
            start = connection.execute(select(_PROGRESS.revised)).scalar_one()
            first = select(_P.revised).where(_P.revised > start).order_by(_P.revised).limit(count).subquery()
            end = connection.execute(select(func.coalesce(func.max(first.c.revised), start))).scalar_one()
            due = select(_P.product_id, _P.offer_count).where(_P.revised > start, _P.revised <= end)
            return Backlog(start, end, {product_id: size or 0 for product_id, size in connection.execute(due)})

    def listings(self, backlog: Backlog) -> Iterator[Listing]:
        query = select(*(_O[name] for name in Listing._fields))
        query = query.where(_O.product_id.in_(select(self._database.values(backlog.sizes))))
        with explained(self._database), self._database.reader.connect() as connection:
            yield from map(Listing._make, connection.execute(query))

    def replace(self, backlog: Backlog, documents: Mapping[str, Sequence[str]]) -> None:
        """`documents` are by product id. Nothing is written if another process has done this backlog first."""
        texts = [(product_id, text) for product_id, parts in documents.items() for text in parts]
        claim = update(search_progress).where(_PROGRESS.revised == backlog.start)
        claim = claim.values(revised=backlog.end, written=_PROGRESS.written + len(texts)).returning(_PROGRESS.written)
        with explained(self._database), self._database.unsynced() as connection:
            if (written := connection.scalar(claim)) is None:
                return
            delete_rows(self._database, connection, search_documents.c.product_id, backlog.sizes)
            rows = [
                (min(backlog.sizes[product_id], _LARGEST) << _SERIAL_BITS | serial, product_id, text)
                for serial, (product_id, text) in enumerate(texts, written - len(texts))
            ]
            if rows:
                self._database.insert(connection, search_documents, search_documents.c.keys(), sorted(rows), "")

    def matching(self, terms: Sequence[Term], count: int) -> dict[str, int]:
        """The sizes of the first products that have all the terms: the largest, and then the last to be indexed."""
        limit = count
        with explained(self._database), self._database.reader.connect() as connection:
            while terms:
                rows = connection.execute(self._database.full_text(terms, limit)).all()
                found = {product_id: ordinal >> _SERIAL_BITS for product_id, ordinal in rows}
                if len(found) >= count or len(rows) < limit:
                    return dict(islice(found.items(), count))
                limit *= 2  # a very large product has several documents
        return {}
