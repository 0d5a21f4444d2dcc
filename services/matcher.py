"""The path of a batch. Every transport calls `prepare`, then `settle`, and nothing else."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.finder import find_candidates, find_latecomers
from offermatch.services.deciding.batch import decide
from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.deciding.sorting import Checked, Work, sort_out
from offermatch.services.domain.changes import Changes, Footprint, Head
from offermatch.services.domain.errors import OffermatchError, Overtaken
from offermatch.services.domain.offers import Message, Offer, Profile, Update
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import Encoder
from offermatch.services.feeds.validation import validate
from offermatch.services.feeds.verdicts import read_ruling
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.words import WordWeights


@dataclass
class Prepared:
    batch: list[tuple[Message, Checked]]
    work: Work
    profiles: dict[int, Profile]
    ranking: Ranking | None = field(default=None, init=False)  # kept from an attempt that was overtaken
    committed: Changes | None = field(default=None, init=False)


@dataclass
class Matcher:
    catalog: Catalog
    index: VectorIndex
    extractor: Reader
    encode: Encoder
    scorer: Scorer
    weights: WordWeights
    judge: Judge
    model_name: str
    step: Stopwatch
    late: Callable[[Changes, Work], None] | None = None  # notes the offers that still wait for a picture

    def prepare(self, messages: Sequence[Message]) -> Prepared:
        """Steps 1 to 4. It writes nothing, so it may run while earlier batches settle."""
        with self.step("validate", len(messages)):
            now = time.time()
            batch = [(each, read_ruling(each) if each.verdict else validate(each, now)) for each in messages]
        work = self._sort_out(batch)
        return Prepared(batch, work, self._understand(work.to_match))

    def settle(self, prepared: Prepared) -> Counter[str]:
        """Steps 5 to 7, one batch at a time and in order. Returns how many messages came to each end."""
        head, prepared.ranking = self.catalog.head(), None
        try:
            return self._attempt(prepared, head)
        except Exception as error:
            # What is read while another worker commits may not add up, and then any error means the same.
            unchanged = not isinstance(error, Overtaken) and self.catalog.head().revision == head.revision
            if unchanged or isinstance(error, OffermatchError):
                raise
        with self.catalog.turn():
            return self._attempt(prepared, self.catalog.head())

    def rank(self, profiles: Sequence[Profile], head: Head) -> Ranking:
        """Steps 5 and 6, read-only: each profile's candidates, best first."""
        weights = self.weights.including([profile.reading for profile in profiles])
        with self.step("find", len(profiles)):
            found = find_candidates(profiles, self.catalog, self.index)
        with self.step("score", len(profiles)):
            rows = self.scorer.rank(profiles, found.candidates, weights, found.placeholders)
            return Ranking(profiles, rows, found.floors, head, weights)

    def _attempt(self, prepared: Prepared, head: Head) -> Counter[str]:
        work = prepared.work if prepared.work.revision == head.revision else self._sort_out(prepared.batch)
        unforeseen = {at: offer for at, offer in work.to_match.items() if at not in prepared.profiles}
        prepared.profiles |= self._understand(unforeseen)
        profiles = {at: prepared.profiles[at] for at in work.to_match}
        ranking, listed = prepared.ranking, list(profiles.values())
        prepared.ranking = ranking = (
            self._catch_up(ranking) if ranking and ranking.profiles == listed else self.rank(listed, head)
        )
        with self.step("decide", len(work.updates)):
            ranked, score = (
                dict(zip(profiles, ranking.worth_deciding(), strict=True)),
                partial(self.scorer.score, weights=ranking.weights),
            )
            judge = self.judge.following(head.relisted_share)
            decided = decide(work, profiles, ranked, Excerpts(self.catalog), judge, score, self.model_name)
        with self.step("commit", len(prepared.batch)):
            if self.late:
                self.late(decided.changes, work)
            footprint = Footprint(head.last_entry, decided.consulted, listed, ranking.floors)
            self.catalog.commit(decided.changes, head.revision, footprint)
        self.weights, prepared.committed = ranking.weights, decided.changes
        return decided.ends

    def _catch_up(self, ranking: Ranking) -> Ranking:
        """Scores only what other workers have added since."""
        with self.step("find"):
            found = find_latecomers(ranking.profiles, ranking.floors, self.catalog, self.index, ranking.head.last_entry)
            current = self.catalog.offers(ranking.stored_keys())
        with self.step("score"):
            rows = self.scorer.rank(ranking.profiles, found.candidates, ranking.weights, found.placeholders)
            return ranking.joined(rows, current)

    def _sort_out(self, batch: Sequence[tuple[Message, Checked]]) -> Work:
        with self.step("sort_out", len(batch)):
            revision = self.catalog.head().revision
            positions = self.catalog.positions({message.source for message, _ in batch if message.source})
            last_seen = self.catalog.last_seen({each.key for _, each in batch if isinstance(each, Update)})
            return sort_out(batch, revision, positions, last_seen)

    def _understand(self, offers: dict[int, Offer]) -> dict[int, Profile]:
        with self.step("extract", len(offers)):
            readings = self.extractor.read(list(offers.values()))
        with self.step("encode", len(offers)):
            return dict(zip(offers, self.encode(list(offers.values()), readings), strict=True))
