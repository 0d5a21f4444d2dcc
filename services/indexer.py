"""Step 8: the index follows the catalog, and the watermark follows what the index shows."""

from dataclasses import dataclass

import numpy as np

from offermatch.services.candidates.rare_words import post_words
from offermatch.services.domain.changes import OUTDATED_INDEX
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.steps import Stopwatch

ENTRIES_AT_ONCE = 4_096


@dataclass
class Indexer:
    catalog: Catalog
    index: VectorIndex
    step: Stopwatch

    def catch_up(self) -> None:
        while self.advance():
            pass

    def advance(self) -> bool:
        """One round. Returns whether more is waiting."""
        with self.step("index"):
            if (head := self.catalog.head()).index_id == OUTDATED_INDEX:
                self.index.clear()
                self.catalog.mark_indexed("", 0)
            index_id, watermark = self.index.reach(head)
            retired = self.catalog.retired_entries(ENTRIES_AT_ONCE)
            entries, vectors = self.catalog.entries_after(watermark, ENTRIES_AT_ONCE)
            if retired:
                self.index.remove(np.array(retired, np.int64))
            if len(entries):
                self.index.add(entries, vectors)
                watermark = int(entries[-1])
            # Before the watermark moves: a search uses the postings only if they reach as far.
            posted = head.posted
            if watermark > max(self.index.large_from, posted):
                posted = post_words(self.catalog, posted, ENTRIES_AT_ONCE)
            if retired or len(entries):
                indexed_at = self.index.sync()
                self.catalog.mark_indexed(index_id, watermark, retired, indexed_at)
                self.step.count("index", len(entries))
            return ENTRIES_AT_ONCE in (len(retired), len(entries)) or head.posted < posted < watermark
