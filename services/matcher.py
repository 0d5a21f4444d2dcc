"""The path of a batch. Every transport calls `prepare`, then `settle`, and nothing else."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from offermatch.services.attributes.extractor import Extractor
from offermatch.services.candidates.finder import find_candidates
from offermatch.services.deciding.decider import Decider
from offermatch.services.deciding.excerpt import read_excerpt
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.ledger import Ledger
from offermatch.services.deciding.sorting import Work, sort_out
from offermatch.services.domain.changes import Changes, Refusal
from offermatch.services.domain.errors import Overtaken
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import Message, Offer, Profile, Update
from offermatch.services.domain.ports import Catalog, Network, VectorIndex
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import encode
from offermatch.services.feeds.validation import validate
from offermatch.services.scoring.scorer import Candidate, Scorer
from offermatch.services.scoring.words import WordWeights


@dataclass
class Prepared:
    batch: list[tuple[Message, Update | Refusal]]
    work: Work
    profiles: dict[int, Profile]


@dataclass
class Matcher:
    catalog: Catalog
    index: VectorIndex
    extractor: Extractor
    network: Network
    scorer: Scorer
    weights: WordWeights
    judge: Judge
    model_name: str
    step: Stopwatch

    def prepare(self, messages: Sequence[Message]) -> Prepared:
        """Steps 1 to 4. It writes nothing, so it may run while earlier batches settle."""
        with self.step("validate"):
            now = time.time()
            batch = [(message, validate(message, now)) for message in messages]
        work = self._sort_out(batch)
        return Prepared(batch, work, self._understand(work.to_match))

    def settle(self, prepared: Prepared) -> Counter[str]:
        """Steps 5 to 7, one batch at a time and in order. Returns how many messages came to each end."""
        while True:
            work = prepared.work
            if work.revision != self.catalog.head().revision:
                work = self._sort_out(prepared.batch)
            unforeseen = {at: offer for at, offer in work.to_match.items() if at not in prepared.profiles}
            prepared.profiles |= self._understand(unforeseen)
            profiles = {at: prepared.profiles[at] for at in work.to_match}
            weights = self.weights.including([profile.reading for profile in profiles.values()])
            ranked = dict(zip(profiles, self.rank(list(profiles.values()), weights), strict=True))
            changes = self._decide(work, profiles, ranked)
            try:
                with self.step("commit"):
                    self.catalog.commit(changes, work.revision)
            except Overtaken:
                continue
            self.weights = weights
            ends = Counter[str](decision.outcome for decision in changes.decisions)
            return ends + work.skipped + Counter(dead_letter=len(work.refusals))

    def rank(self, profiles: Sequence[Profile], weights: WordWeights) -> list[list[Candidate]]:
        """Steps 5 and 6, read-only: each profile's candidates, best first."""
        with self.step("find"):
            found = find_candidates(profiles, self.catalog, self.index)
        with self.step("score"):
            return self.scorer.rank(profiles, found, weights)

    def _sort_out(self, batch: Sequence[tuple[Message, Update | Refusal]]) -> Work:
        with self.step("sort_out"):
            revision = self.catalog.head().revision
            positions = self.catalog.positions({message.source for message, _ in batch if message.source})
            last_seen = self.catalog.last_seen({each.key for _, each in batch if isinstance(each, Update)})
            return sort_out(batch, revision, positions, last_seen)

    def _understand(self, offers: dict[int, Offer]) -> dict[int, Profile]:
        with self.step("extract"):
            readings = self.extractor.read(list(offers.values()))
        with self.step("encode"):
            return dict(zip(offers, encode(self.network, list(offers.values()), readings), strict=True))

    def _decide(self, work: Work, profiles: dict[int, Profile], ranked: dict[int, list[Candidate]]) -> Changes:
        with self.step("decide"):
            changes = Changes(seen=work.seen, refusals=work.refusals, positions=work.positions)
            ledger = Ledger(read_excerpt(self.catalog, work, ranked.values()), changes, fresh_ids())
            decider = Decider(ledger, self.judge, self.model_name, datetime.now(UTC).isoformat(timespec="milliseconds"))
            for at, update in work.updates.items():
                decider.apply(update, profiles.get(at), ranked.get(at, ()))
            decider.finish()
            return changes
