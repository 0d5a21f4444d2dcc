"""Ranking a batch in the second process, while the batch before it is still being decided.

That one's offers stand in for what it is about to commit, and it commits only once the scout has read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.finder import Searched, candidates_near
from offermatch.services.deciding.ranking import Ranking, worth_deciding
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, Profile
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.warming import warm_loops
from offermatch.services.scoring.evidence import Evidence
from offermatch.services.scoring.scorer import Candidate, Scorer
from offermatch.services.scoring.words import WordWeights


class Errand(Struct, tag=True):
    """A search and the word weights, with arrays as their bytes."""

    earlier: Sequence[Profile]
    profiles: Sequence[Profile]
    cosines: bytes
    names: bytes
    counts: bytes
    titles: int


class Sighting(Struct, array_like=True, gc=False):
    place: int | str  # in the batch, or else the offer's key
    vector: bytes
    log_odds: float
    evidence: list[Evidence]


class Report(NamedTuple):
    rows: list[list[Sighting]]
    floors: bytes


class Scout:
    """The side in the second process."""

    def __init__(self, model: Model, location: str, extractor: Reader) -> None:
        from offermatch.services.catalog.visiting import VisitedCatalog

        self._scorer, self._prior = Scorer(model.trees(), model.manifest.evidence), model.word_prior()
        self._catalog = VisitedCatalog.at(location)
        warm_loops(extractor, self._scorer, WordWeights(self._prior))

    def __call__(self, errand: Errand) -> Report:
        earlier, profiles = errand.earlier, errand.profiles
        cosines = np.frombuffer(errand.cosines, np.float32).reshape(len(profiles), -1).copy()
        names = np.frombuffer(errand.names, np.int64).reshape(cosines.shape)
        found = candidates_near(profiles, cosines, names, self._catalog, earlier)
        known = WordWeights(self._prior, np.frombuffer(errand.counts, np.uint32), errand.titles)
        weights = known.including([each.reading for each in (*earlier, *profiles)])
        places = {id(profile): at for at, profile in enumerate(profiles)}
        rows = [
            [
                Sighting(
                    places.get(id(each.profile), each.profile.key), each.profile.vector, each.log_odds, each.evidence
                )
                for each in worth_deciding(row)
            ]
            for row in self._scorer.rank(profiles, found.candidates, weights)
        ]
        return Report(rows, found.floors.tobytes())


def errand_for(searched: Searched, weights: WordWeights) -> Errand:
    arrays = (searched.cosines, searched.names, weights.counts)
    cosines, names, counts = (each.tobytes() for each in arrays)
    return Errand(searched.earlier, searched.profiles, cosines, names, counts, weights.titles)


@dataclass
class Scouted:
    searched: Searched
    report: Report

    def ranking(self, matcher: Matcher, committed: Changes) -> Ranking | None:
        """After the earlier batch's commit. None if the catalog has gained an entry that the scout did not see."""
        head, profiles = matcher.catalog.head(), self.searched.profiles
        seen = {each.key: each.vector for each in self.searched.earlier}
        entered = [each for each in committed.offers.values() if each and each.entry == UNNUMBERED]
        if head.last_entry != self.searched.watermark + sum(seen.get(each.key) == each.vector for each in entered):
            return None
        keys = {each.place for row in self.report.rows for each in row if isinstance(each.place, str)}
        current, rows = matcher.catalog.offers(keys), []
        for row in self.report.rows:
            candidates: dict[int | str, Candidate] = {}
            for each in row:
                other = current.get(each.place) if isinstance(each.place, str) else profiles[each.place]
                if other and other.vector == each.vector:
                    candidates.setdefault(each.place, Candidate(other, each.log_odds, each.evidence))
            rows.append(list(candidates.values()))
        weights = matcher.weights.including([profile.reading for profile in profiles])
        return Ranking(profiles, rows, np.frombuffer(self.report.floors, np.float32), head, weights)
