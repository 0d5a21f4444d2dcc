"""A batch is scored while the one before it is decided. That one's offers stand in for what it is about to commit."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress
from typing import Self

from offermatch.services.candidates.finder import Found, Searched, found_by
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, Profile, StoredOffer
from offermatch.services.matcher import Matcher
from offermatch.services.pipeline.pool import WorkerPool
from offermatch.services.pipeline.tasks import Scores


@dataclass
class ScoredAhead:
    searched: Searched
    found: Found
    earlier: Ranking
    scores: Callable[[], Scores]

    @classmethod
    def start(cls, matcher: Matcher, pool: WorkerPool, searched: Searched, earlier: Ranking) -> Self:
        """Before the earlier batch commits."""
        with matcher.step("find", len(searched.profiles)):
            found = found_by(searched, matcher.catalog, matcher.index)
            return cls(searched, found, earlier, pool.score(searched.profiles, found.candidates, earlier.statistics))

    def ranking(self, matcher: Matcher, committed: Changes) -> Ranking | None:
        """After that commit. None if there has been another, or it has added an entry that was not searched."""
        head, profiles = matcher.catalog.head(), self.searched.profiles
        seen = {each.key: each.vector for each in self.searched.earlier}
        entered = [each for each in committed.offers.values() if each and each.entry == UNNUMBERED]
        if head.revision != self.earlier.head.revision + 1 or any(seen.get(e.key) != e.vector for e in entered):
            return None
        with matcher.step("find"):
            now = self._as_committed(matcher, committed)
            rows = [[now.get(id(each), each) for each in row] for row in self.found.candidates]
        with matcher.step("score", len(profiles)):
            log_odds, increments = self.scores()
            kept = list(compress(log_odds.tolist(), chain.from_iterable(rows)))
            ranked = matcher.scorer.rank_scored(profiles, [list(filter(None, row)) for row in rows], kept)
            statistics = self.earlier.statistics.plus(increments)
            return Ranking(profiles, ranked, self.found.floors, head, statistics, increments)

    def _as_committed(self, matcher: Matcher, committed: Changes) -> dict[int, Profile | None]:
        """By their identity, the candidates that the commit wrote. None for one that is gone, or has other words."""
        candidates = {id(each): each for each in chain.from_iterable(self.found.candidates)}
        written = [each for each in self.searched.earlier if id(each) in candidates]
        written += [each for each in candidates.values() if each.key in committed.offers and type(each) is StoredOffer]
        stored = matcher.catalog.offers({each.key for each in written})
        return {
            id(each): now if (now := stored.get(each.key)) and now.vector == each.vector else None for each in written
        }
