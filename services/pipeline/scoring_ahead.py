"""A batch is scored while the one before it is decided. That one's offers stand in for what it is about to commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, starmap
from typing import Self

from offermatch.services.candidates.finder import Found, Searched, candidates_among, found_by
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, Profile, StoredOffer
from offermatch.services.matcher import Matcher
from offermatch.services.pipeline.pool import WorkerPool
from offermatch.services.pipeline.tasks import Scores
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.pair_network import blamed_tokens
from offermatch.services.scoring.scorer import Blame, best_first
from offermatch.services.scoring.statistics import Statistics
from offermatch.services.scoring.terms import Table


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
        """After that commit. None if there has been another."""
        head, profiles = matcher.catalog.head(), self.searched.profiles
        if head.revision != self.earlier.head.revision + 1:
            return None
        with matcher.step("find"):
            now = self._as_committed(matcher, committed)
            rows = [[now.get(id(each), each) for each in row] for row in self.found.candidates]
            late = self._latecomers(matcher, committed)
        with matcher.step("score", len(profiles)):
            outputs, increments = self.scores()
            kept = list(compress(outputs[:, 0].tolist(), chain.from_iterable(rows)))
            ranked = matcher.scorer.rank_scored(profiles, [list(filter(None, row)) for row in rows], kept)
            statistics = self.earlier.statistics.plus(increments)
            if any(late):
                more = matcher.scorer.rank(profiles, late, statistics)
                ranked = [best_first(row + others) for row, others in zip(ranked, more, strict=True)]
            blame = matcher.scorer.blame and _blame_from(outputs, profiles, rows, matcher.scorer.blame)
            return Ranking(profiles, ranked, self.found.floors, head, statistics, increments, blame)

    def _latecomers(self, matcher: Matcher, committed: Changes) -> list[list[Profile]]:
        """Candidates among the older offers that the commit has put in the index, as when their product split."""
        seen = {each.key: each.vector for each in self.searched.earlier}
        entered = (each for each in committed.offers.values() if each and each.entry == UNNUMBERED)
        unseen = matcher.catalog.offers([each.key for each in entered if seen.get(each.key) != each.vector])
        return candidates_among(list(map(unseen.__getitem__, sorted(unseen))), self.searched, self.found.floors)

    def _as_committed(self, matcher: Matcher, committed: Changes) -> dict[int, Profile | None]:
        """By their identity, the candidates that the commit wrote. None for one that is gone, or has other words."""
        candidates = {id(each): each for each in chain.from_iterable(self.found.candidates)}
        written = [each for each in self.searched.earlier if id(each) in candidates]
        written += [each for each in candidates.values() if each.key in committed.offers and type(each) is StoredOffer]
        stored = matcher.catalog.offers({each.key for each in written})
        return {
            id(each): now if (now := stored.get(each.key)) and now.vector == each.vector else None for each in written
        }


def _blame_from(
    outputs: Table, profiles: Sequence[Profile], rows: Sequence[Sequence[Profile | None]], blame: Blame
) -> Blame:
    """The network has said it already of most pairs. `blame` is for the others."""
    starts = dict(zip(map(id, profiles), zip(accumulate(map(len, rows), initial=0), rows, strict=False), strict=True))

    def known(own: Profile, other: Profile) -> tuple[str, str] | None:
        start, row = starts.get(id(own), (0, ()))
        places = (at for at, each in enumerate(row, start) if each is other)
        return next((blamed_tokens(own, other, outputs[at].tolist()) for at in places), None)

    def recalled(pairs: Sequence[Pair], statistics: Statistics) -> list[tuple[str, str]]:
        found = list(starmap(known, pairs))
        rest = iter(blame([pair for pair, each in zip(pairs, found, strict=True) if not each], statistics))
        return [each or next(rest) for each in found]

    return recalled
