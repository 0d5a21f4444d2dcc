"""Ranking a batch in the second process, while the batch before it is still being decided.

That one's offers stand in for what it is about to commit, and it commits only once the scout has read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from offermatch.services.attributes.extractor import Reader
from offermatch.services.candidates.finder import Searched, candidates_near
from offermatch.services.deciding.ranking import Ranking, worth_deciding
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, Offer, Profile, StoredOffer
from offermatch.services.domain.packing import pack_extraction, unpack_extraction
from offermatch.services.domain.ports import Catalog
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.warming import warm_loops
from offermatch.services.scoring.evidence import Evidence
from offermatch.services.scoring.scorer import Candidate, Scorer
from offermatch.services.scoring.words import WordWeights


class PackedProfile(Struct, array_like=True, gc=False):
    """A profile whose reading is packed, so that a process which knows it need not unpack it."""

    key: str
    offer: Offer
    extraction: bytes
    vector: bytes


class RankRequest(Struct, tag=True):
    """A search and the word weights, with arrays as their bytes."""

    packed_profiles: list[PackedProfile]  # the earlier batch, and then this one
    earlier: int
    cosines: bytes
    names: bytes
    counts: bytes
    titles: int


class ScoredEntry(Struct, array_like=True, gc=False):
    name: int  # a stored offer's entry, or else the complement of a place among the parcels
    log_odds: float
    evidence: list[Evidence]


class Report(NamedTuple):
    rows: list[list[ScoredEntry]]
    floors: bytes


class AheadRanker:
    """The side in the second process."""

    def __init__(self, model: Model, location: str, extractor: Reader) -> None:
        from offermatch.services.catalog.guest import GuestCatalog

        self._scorer, self._prior = Scorer(model.trees(), model.manifest.evidence), model.word_prior()
        self._catalog = GuestCatalog(location)
        warm_loops(extractor, self._scorer, WordWeights(self._prior))

    def __call__(self, rank_request: RankRequest, has_read: Callable[[], None]) -> Report:
        every = [
            Profile(each.key, each.offer, unpack_extraction(each.extraction), each.vector)
            for each in rank_request.packed_profiles
        ]
        earlier, profiles = every[: rank_request.earlier], every[rank_request.earlier :]
        cosines = np.frombuffer(rank_request.cosines, np.float32).reshape(len(profiles), -1).copy()
        names = np.frombuffer(rank_request.names, np.int64).reshape(cosines.shape)
        found = candidates_near(profiles, cosines, names, self._catalog, earlier)
        has_read()
        weights = WordWeights(self._prior, np.frombuffer(rank_request.counts, np.uint32), rank_request.titles)
        places = {id(profile): ~at for at, profile in enumerate(every)}

        def scored_entry(each: Candidate) -> ScoredEntry:
            entry = each.profile.entry if isinstance(each.profile, StoredOffer) else None
            return ScoredEntry(entry or places[id(each.profile)], each.log_odds, each.evidence)

        rows = self._scorer.rank(profiles, found.candidates, weights)
        return Report([list(map(scored_entry, worth_deciding(row))) for row in rows], found.floors.tobytes())


def rank_request_for(searched: Searched, weights: WordWeights) -> RankRequest:
    every = (*searched.earlier, *searched.profiles)
    packed_profiles = [
        PackedProfile(each.key, each.offer, pack_extraction(each.extraction), each.vector) for each in every
    ]
    cosines, names, counts = (each.tobytes() for each in (searched.cosines, searched.names, weights.counts))
    return RankRequest(packed_profiles, len(searched.earlier), cosines, names, counts, weights.titles)


@dataclass
class RankedAhead:
    searched: Searched
    weights: WordWeights
    report: Report

    def ranking(self, catalog: Catalog, committed: Changes) -> Ranking | None:
        """After the earlier batch's commit. None if the catalog has gained an entry that the scout did not see."""
        head, (earlier, profiles, *_) = catalog.head(), self.searched
        seen = {each.key: each.vector for each in earlier}
        entered = [each for each in committed.offers.values() if each and each.entry == UNNUMBERED]
        if head.last_entry != self.searched.watermark + sum(seen.get(each.key) == each.vector for each in entered):
            return None
        names = {each.name for row in self.report.rows for each in row}
        known: dict[int, Profile] = {~at: each for at, each in enumerate(profiles, len(earlier))}
        known |= catalog.representatives([name for name in names if name > 0])
        stand_ins = {~at: each for at, each in enumerate(earlier) if ~at in names}
        stored = catalog.offers({each.key for each in stand_ins.values()})
        for name, each in stand_ins.items():
            if (now := stored.get(each.key)) and now.vector == each.vector and now.entry not in names:
                known[name] = now
        rows = [
            [Candidate(known[each.name], each.log_odds, each.evidence) for each in row if each.name in known]
            for row in self.report.rows
        ]
        return Ranking(profiles, rows, np.frombuffer(self.report.floors, np.float32), head, self.weights)
