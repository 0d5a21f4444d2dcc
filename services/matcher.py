"""The path of a batch. Every transport calls `prepare`, then `settle`, and nothing else."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from offermatch.services.attributes.brands import with_catalog_brand
from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.finder import Searched, find_candidates, find_latecomers, search
from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.batch import Decided, decide
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.deciding.sameness import with_stored_pictures
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.changes import Changes, Footprint, Head
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.errors import OffermatchError, Overtaken
from offermatch.services.domain.offers import Message, Profile, Update
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.statistics import no_increments
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import Encoder
from offermatch.services.feeds.validation import validate
from offermatch.services.feeds.verdicts import read_verdict
from offermatch.services.ingest.change_detection import Checked, Work, detect_changes
from offermatch.services.scoring.scorer import HOPELESS, Scorer
from offermatch.services.scoring.statistics import count_found


@dataclass
class Prepared:
    batch: list[tuple[Message, Checked]]
    work: Work
    profiles: dict[int, Profile] = field(default_factory=dict)
    searched: Searched | None = None
    ranking: Ranking | None = None  # made ahead, or kept from an attempt that was overtaken
    edit: Edit | None = None  # if its messages are one step of a reviewer's
    committed: Changes | None = field(default=None, init=False)


@dataclass
class Matcher:
    catalog: Catalog
    index: VectorIndex
    extractor: Reader
    encode: Encoder
    scorer: Scorer
    statistics: CatalogStatistics
    judge: Judge
    step: Stopwatch
    late: Callable[[Changes, Work], None] | None = None  # notes the offers that still wait for a picture

    def prepare(self, messages: Sequence[Message]) -> Prepared:
        """Steps 1 to 4, and the start of 5. It writes nothing, so it may run while earlier batches settle."""
        prepared = self.detect_changes(messages)
        self.understand(prepared)
        if prepared.profiles:
            with self.step("find"):
                prepared.searched = search(list(prepared.profiles.values()), self.catalog, self.index)
        return prepared

    def detect_changes(self, messages: Sequence[Message]) -> Prepared:
        with self.step("validate", len(messages)):
            now = time.time()
            batch = [(each, read_verdict(each) if each.verdict else validate(each, now)) for each in messages]
        return Prepared(batch, self._work_in(batch))

    def understand(self, prepared: Prepared) -> None:
        """Extracts and encodes those that have no profile yet."""
        if offers := {at: offer for at, offer in prepared.work.to_match.items() if at not in prepared.profiles}:
            with self.step("extract", len(offers)):
                extractions = self.extractor.read(listed := list(offers.values()))
                if not self.encode.pictures:
                    extractions = with_stored_pictures(listed, extractions, self.catalog)
            with self.step("encode", len(offers)):
                prepared.profiles |= zip(offers, self.encode(listed, extractions), strict=True)

    def settle(self, prepared: Prepared) -> Counter[str]:
        """Steps 5 to 7, one batch at a time and in order. Returns how many messages came to each end."""
        head = self.catalog.head()
        if prepared.ranking and prepared.ranking.head.revision != head.revision:
            prepared.ranking = None
        try:
            return self._attempt(prepared, head)
        except Exception as error:
            # What is read while another worker commits may not add up, and then any error means the same.
            unchanged = not isinstance(error, Overtaken) and self.catalog.head().revision == head.revision
            if unchanged or isinstance(error, OffermatchError):
                raise
        with self.catalog.turn():
            return self._attempt(prepared, self.catalog.head())

    def rank(
        self, profiles: Sequence[Profile], head: Head, searched: Searched | None = None, new: bool = True
    ) -> Ranking:
        """Steps 5 and 6, read-only: each profile's candidates, best first. `new` offers add to the word counts."""
        if not profiles:
            return Ranking([], [], np.empty(0, np.float32), head, self.statistics.current(), no_increments())
        with self.step("find", len(profiles)):
            found = find_candidates(profiles, self.catalog, self.index, searched)
        with self.step("score", len(profiles)):
            increments = count_found(profiles, found.candidates) if new else no_increments()
            statistics = self.statistics.plus(increments)
            rows = self.scorer.rank(profiles, found.candidates, statistics)
            return Ranking(profiles, rows, found.floors, head, statistics, increments)

    def ranking_in_turn(self, prepared: Prepared) -> Ranking:
        """What `settle` will decide by, once all earlier batches have committed."""
        return self._ranking_of(prepared, self.catalog.head())

    def rehearse(self, prepared: Prepared) -> Decided:
        """What `settle` would commit now, with every candidate's product ranked."""
        return self._decide(prepared, self.catalog.head(), ranks_all=True)[0]

    def _decide(self, prepared: Prepared, head: Head, ranks_all: bool = False) -> tuple[Decided, Ranking]:
        ranking = self._ranking_of(prepared, head)
        for profile, row in zip(ranking.profiles, ranking.rows, strict=True):
            alike = (each.profile.extraction for each in row if each is row[0] or each.log_odds > HOPELESS)
            profile.extraction = with_catalog_brand(profile.extraction, alike)
        with self.step("decide", len(prepared.work.updates)):
            work, edit = prepared.work, prepared.edit
            return decide(work, ranking, self.catalog, head, self.judge, self.scorer, edit, ranks_all), ranking

    def _attempt(self, prepared: Prepared, head: Head) -> Counter[str]:
        decided, ranking = self._decide(prepared, head)
        with self.step("commit", len(prepared.batch)):
            if self.late:
                self.late(decided.changes, prepared.work)
            footprint = Footprint(head.last_entry, decided.consulted, ranking.profiles, ranking.floors)
            self.catalog.commit(decided.changes, head.revision, footprint)
        prepared.committed = decided.changes
        return decided.ends

    def _ranking_of(self, prepared: Prepared, head: Head) -> Ranking:
        if prepared.work.revision != head.revision:
            prepared.work = self._work_in(prepared.batch)
        self.understand(prepared)
        profiles = [prepared.profiles[at] for at in prepared.work.to_match]
        # A search serves once: after a wait for the indexer, its tail would still be too long.
        searched, prepared.searched = prepared.searched, None
        if not (prepared.ranking and prepared.ranking.profiles == profiles):
            prepared.ranking = self.rank(profiles, head, searched)
        elif prepared.ranking.head.revision != head.revision:
            prepared.ranking = self._catch_up(prepared.ranking)
        return prepared.ranking

    def _catch_up(self, ranking: Ranking) -> Ranking:
        """Scores only what other workers have added since."""
        with self.step("find"):
            found = find_latecomers(ranking.profiles, ranking.floors, self.catalog, self.index, ranking.head.last_entry)
            current = self.catalog.offers(ranking.stored_keys())
        with self.step("score"):
            rows = self.scorer.rank(ranking.profiles, found.candidates, ranking.statistics)
            return ranking.joined(rows, current)

    def _work_in(self, batch: Sequence[tuple[Message, Checked]]) -> Work:
        with self.step("sort_out", len(batch)):
            head, keys = self.catalog.head(), {each.key for _, each in batch if isinstance(each, Update)}
            positions = self.catalog.positions({message.source for message, _ in batch if message.source})
            holds = self.catalog.holds(keys) if head.holding else None
            return detect_changes(batch, head.revision, positions, self.catalog.last_seen(keys), holds)
