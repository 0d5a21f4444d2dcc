"""A process's copy of the catalog's word counts, kept up to date from their log."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import Overtaken
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.domain.statistics import Increments, no_increments
from offermatch.services.scoring.statistics import Statistics, count

SEEDED_FROM, AT_ONCE = 20_000, 2_000  # of the latest offers


class CatalogStatistics:
    def __init__(self, catalog: Catalog, empty: Statistics) -> None:
        self._catalog, self.empty = catalog, empty
        self._known = (0, empty)  # with its revision, so that threads swap both at once
        self._expected = (empty, no_increments(), empty)  # the latest sum: adding copies all the counts

    def current(self) -> Statistics:
        revision, statistics = self._known
        if logged := self._catalog.counts_after(revision):
            start = self.empty if logged.whole else statistics
            self._known = (logged.revision, statistics := self._sum(start, logged.increments))
        return statistics

    def plus(self, increments: Increments) -> Statistics:
        """As they will be after a commit of these."""
        return self._sum(self.current(), increments)

    def _sum(self, start: Statistics, increments: Increments) -> Statistics:
        base, added, total = self._expected
        if not (base is start and np.array_equal(added, increments)):
            self._expected = (start, increments, total := start.plus(increments))
        return total

    def seed(self) -> None:
        """For offers that came before the counts: by an import, or with an earlier release."""
        head = self._catalog.head()
        if head.last_entry and self.current() is self.empty:
            entries = range(max(head.last_entry - SEEDED_FROM, 0) + 1, head.last_entry + 1)
            parts = [part for some in batched(entries, AT_ONCE) for part in in_parts(self._counts_of, some)]
            with suppress(Overtaken):  # another worker has done it
                self._catalog.commit(Changes(increments=np.vstack(parts)), head.revision)

    def _counts_of(self, entries: Sequence[int]) -> Increments:
        return count(list(self._catalog.representatives(entries).values()))
