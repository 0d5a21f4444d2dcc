"""A batch's scored candidates, and how they are brought up to date after other workers' commits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from offermatch.services.domain.changes import Head
from offermatch.services.domain.offers import Profile, StoredOffer, Vectors
from offermatch.services.domain.statistics import Increments
from offermatch.services.scoring.scorer import Blame, Candidate, best_first
from offermatch.services.scoring.statistics import Statistics


@dataclass(frozen=True)
class Ranking:
    profiles: Sequence[Profile]
    rows: list[list[Candidate]]  # for each profile, best first
    floors: Vectors
    head: Head  # as it stood before the search
    statistics: Statistics  # with the increments
    increments: Increments  # what these offers add to the catalog's counts
    blame: Blame | None = None  # in place of the scorer's, and faster

    def stored_keys(self) -> set[str]:
        return {each.profile.key for row in self.rows for each in row if isinstance(each.profile, StoredOffer)}

    def joined(self, latecomers: Sequence[Sequence[Candidate]], current: Mapping[str, StoredOffer]) -> Self:
        """A stored candidate keeps its score, wherever it has moved, for as long as it reads the same."""
        rows = []
        for early, late in zip(self.rows, latecomers, strict=True):
            row, fresh = list(late), {each.profile.key for each in late}
            for each in early:
                if not isinstance(each.profile, StoredOffer):
                    row.append(each)
                elif (
                    each.profile.key not in fresh
                    and (now := current.get(each.profile.key))
                    and (now.vector, now.extraction.seen) == (each.profile.vector, each.profile.extraction.seen)
                ):
                    row.append(Candidate(now, each.log_odds, each.evidence, each.embedding, each.common))
            rows.append(best_first(row))
        return replace(self, rows=rows)
