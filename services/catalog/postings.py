"""The postings of rare words: for each, the entries that hold it. The indexer writes them, outside any commit."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sqlalchemy import delete, select, update

from offermatch.services.catalog import queries, tables
from offermatch.services.catalog.opened import OpenCatalog, explained
from offermatch.services.domain.offers import Extraction, Vectors, unpack_vectors
from offermatch.services.domain.packing import unpack_extraction
from offermatch.services.domain.ports import Entries

_O, _STATE = tables.offers.c, tables.state.c
_POSTINGS, _ENTRIES = select(tables.postings), select(_O.entry)
_REPLACING = "ON CONFLICT (word) DO UPDATE SET entries = excluded.entries"


class PostingsCatalog(OpenCatalog):
    def postings(self, words: Collection[int]) -> dict[int, Entries]:
        rows = self._among(_POSTINGS, tables.postings.c.word, words)
        return {word: np.frombuffer(entries, "<i8") for word, entries in rows}

    def post(self, postings: Mapping[int, Sequence[int]], after: int, last: int) -> None:
        rows = [(word, np.array(postings[word], "<i8").tobytes()) for word in sorted(postings)]
        with explained(self._database), self._database.unsynced() as connection:
            if rows:
                self._database.insert(connection, tables.postings, ("word", "entries"), rows, _REPLACING)
            # Last, since it takes the catalog lock.
            if not connection.execute(update(tables.state).where(_STATE.posted == after).values(posted=last)).rowcount:
                connection.rollback()

    def clear_postings(self) -> None:
        with self._transaction() as connection:
            connection.execute(delete(tables.postings))
            connection.execute(update(tables.state).values(posted=0))

    def extractions_after(self, entry: int, count: int) -> dict[int, Extraction]:
        query = select(_O.entry, _O.reading).where(_O.entry > entry).order_by(_O.entry).limit(count)
        return {number: unpack_extraction(packed) for number, packed in self._page(query)}

    def live_entries(self, entries: Collection[int]) -> set[int]:
        return {entry for (entry,) in self._among(_ENTRIES, _O.entry, entries)}

    def vectors_of(self, entries: Collection[int]) -> tuple[Entries, Vectors]:
        rows = self._among(queries.vectors_of(self._encoder), _O.entry, entries)
        return np.array([row[0] for row in rows], np.int64), unpack_vectors([row[1] for row in rows])
