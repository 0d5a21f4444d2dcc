"""Ranking a batch in the second process, while the batch before it is still being decided.

That one's offers stand in for what it is about to commit, and it commits only once the second process has read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from offermatch.services.candidates.finder import Searched, candidates_near
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, Offer, Profile, StoredOffer
from offermatch.services.domain.packing import pack_extraction, unpack_extraction
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.statistics import Increments
from offermatch.services.runtime.warming import warm_scorer
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.evidence import Evidence
from offermatch.services.scoring.rarity import Value
from offermatch.services.scoring.scorer import Candidate
from offermatch.services.scoring.statistics import Statistics, count_found


class PackedProfile(Struct, array_like=True, gc=False):
    """A profile whose extraction is packed, so that a process which knows it need not unpack it."""

    key: str
    offer: Offer
    extraction: bytes
    vector: bytes


class RankRequest(Struct, tag=True):
    """A search, and what the earlier batch adds to the word counts, with arrays as their bytes."""

    packed_profiles: list[PackedProfile]  # the earlier batch, and then this one
    earlier: int
    cosines: bytes
    names: bytes
    increments: bytes


class ScoredEntry(Struct, array_like=True, gc=False):
    name: int  # a stored offer's entry, or else the complement of a place among the packed profiles
    log_odds: float
    evidence: list[Evidence]
    common: tuple[Value, ...]


class Report(NamedTuple):
    rows: list[list[ScoredEntry]]
    floors: bytes
    increments: bytes


class AheadRanker:
    """The side in the second process."""

    def __init__(self, loaded: LoadedModel, location: str) -> None:
        from offermatch.services.catalog.guest import GuestCatalog

        self._scorer, self._catalog = loaded.scorer, GuestCatalog(location)
        self._statistics = CatalogStatistics(self._catalog, loaded.statistics)
        warm_scorer(loaded.extractor, loaded.scorer, loaded.statistics)

    def __call__(self, rank_request: RankRequest, has_read: Callable[[], None]) -> Report:
        every = [
            Profile(each.key, each.offer, unpack_extraction(each.extraction), each.vector)
            for each in rank_request.packed_profiles
        ]
        earlier, profiles = every[: rank_request.earlier], every[rank_request.earlier :]
        cosines = np.frombuffer(rank_request.cosines, np.float32).reshape(len(profiles), -1).copy()
        names = np.frombuffer(rank_request.names, np.int64).reshape(cosines.shape)
        found = candidates_near(profiles, cosines, names, self._catalog, earlier)
        stored = self._statistics.current()
        has_read()
        increments = count_found(profiles, found.candidates)
        statistics = stored.plus(np.vstack([_unpacked(rank_request.increments), increments]))
        places = {id(profile): ~at for at, profile in enumerate(every)}

        def scored_entry(each: Candidate) -> ScoredEntry:
            entry = each.profile.entry if isinstance(each.profile, StoredOffer) else None
            return ScoredEntry(entry or places[id(each.profile)], each.log_odds, each.evidence, each.common)

        rows = self._scorer.rank(profiles, found.candidates, statistics)
        return Report([list(map(scored_entry, row)) for row in rows], found.floors.tobytes(), increments.tobytes())


def _unpacked(increments: bytes) -> Increments:
    return np.frombuffer(increments, np.uint32).reshape(-1, 2)


def rank_request_for(searched: Searched, earlier: Increments) -> RankRequest:
    every = (*searched.earlier, *searched.profiles)
    packed_profiles = [
        PackedProfile(each.key, each.offer, pack_extraction(each.extraction), each.vector) for each in every
    ]
    cosines, names, counts = (each.tobytes() for each in (searched.cosines, searched.names, earlier))
    return RankRequest(packed_profiles, len(searched.earlier), cosines, names, counts)


@dataclass
class RankedAhead:
    searched: Searched
    report: Report

    def ranking(self, catalog: Catalog, committed: Changes, stored: Statistics) -> Ranking | None:
        """After the earlier batch's commit. None if the catalog has gained an entry that was not seen."""
        head, (earlier, profiles, *_) = catalog.head(), self.searched
        seen = {each.key: each.vector for each in earlier}
        entered = [each for each in committed.offers.values() if each and each.entry == UNNUMBERED]
        if head.last_entry != self.searched.watermark + sum(seen.get(each.key) == each.vector for each in entered):
            return None
        names = {each.name for row in self.report.rows for each in row}
        known: dict[int, Profile] = {~at: each for at, each in enumerate(profiles, len(earlier))}
        known |= catalog.representatives([name for name in names if name > 0])
        stand_ins = {~at: each for at, each in enumerate(earlier) if ~at in names}
        committed_now = catalog.offers({each.key for each in stand_ins.values()})
        for name, each in stand_ins.items():
            if (now := committed_now.get(each.key)) and now.vector == each.vector and now.entry not in names:
                known[name] = now
        rows = [
            [
                Candidate(known[each.name], each.log_odds, each.evidence, 0.0, each.common)
                for each in row
                if each.name in known
            ]
            for row in self.report.rows
        ]
        floors, increments = np.frombuffer(self.report.floors, np.float32), _unpacked(self.report.increments)
        return Ranking(profiles, rows, floors, head, stored.plus(increments), increments)
