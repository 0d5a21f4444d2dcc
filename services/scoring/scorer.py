"""Boosted trees over the pair features."""

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter

import lightgbm
import numpy as np
from msgspec import Struct

from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.evidence import (
    SAME_GTIN,
    SAME_PICTURE,
    SAME_WORDS,
    SIMILAR_PICTURE,
    Evidence,
    identifier_evidence,
    title_evidence,
)
from offermatch.services.scoring.features import Pair, as_table, pair_features
from offermatch.services.scoring.words import WordWeights

PAIRS_AT_ONCE = 10_000
SHOWN = 3
HOPELESS = -3.5  # log-odds
REUSED_BY_SHOP = 2
UNRELATED_HOLDERS = 3
UNREADABLE = -8.0  # the log-odds of a title with no letter or digit


class Candidate(Struct, gc=False):
    """Another offer, scored against the one in hand."""

    profile: Profile
    log_odds: float
    evidence: list[Evidence]


class Scorer:
    def __init__(self, trees: lightgbm.Booster) -> None:
        self._trees = trees
        self._feature_names = trees.feature_name()

    def score(self, pairs: Sequence[Pair], weights: WordWeights) -> list[Candidate]:
        """The second offer of each pair, as a candidate for the first."""
        chunks = (pairs[start : start + PAIRS_AT_ONCE] for start in range(0, len(pairs), PAIRS_AT_ONCE))
        return [candidate for chunk in chunks for candidate in self._score(chunk, weights)]

    def _score(self, pairs: Sequence[Pair], weights: WordWeights) -> Iterator[Candidate]:
        # By name, so that a model still works after a release adds features.
        table = as_table(pair_features(pairs, weights), self._feature_names)
        scores = np.asarray(self._trees.predict(table, raw_score=True, num_threads=1)).tolist()
        for (own, other), log_odds in zip(pairs, scores, strict=True):
            if not (own.reading.text and other.reading.text):
                log_odds = UNREADABLE
            evidence = identifier_evidence(own.reading, other.reading)
            if log_odds > HOPELESS:
                evidence += title_evidence(own.reading, other.reading)
            yield Candidate(
                other, log_odds + sum(each.log_odds for each in evidence) if evidence else log_odds, evidence
            )

    def rank(
        self, profiles: Sequence[Profile], found: Sequence[Sequence[Profile]], weights: WordWeights
    ) -> list[list[Candidate]]:
        """Each profile's candidates, best first. Hopeless ones are left out, but for a few to show."""
        pairs = [(profile, other) for profile, others in zip(profiles, found, strict=True) for other in others]
        scored = iter(self.score(pairs, weights))
        rows = (
            _without_placeholders(own, list(islice(scored, len(others))))
            for own, others in zip(profiles, found, strict=True)
        )
        ranked = (sorted(row, key=attrgetter("log_odds"), reverse=True) for row in rows)
        return [
            row[:SHOWN] + [each for each in row[SHOWN:] if each.log_odds > HOPELESS or SAME_GTIN in each.evidence]
            for row in ranked
        ]


def _without_placeholders(own: Profile, candidates: list[Candidate]) -> list[Candidate]:
    """A barcode or picture that a shop reuses is no evidence. Nor is a picture that unrelated offers share."""
    if own.reading.gtin or own.reading.picture:
        for kinds in ((SAME_GTIN,), (SAME_PICTURE, SIMILAR_PICTURE)):
            holders = [(each, kind) for each in candidates for kind in each.evidence if kind in kinds]
            others = [(each, kind) for each, kind in holders if SAME_WORDS not in each.evidence]
            reused = sum(each.profile.offer.shop == own.offer.shop for each, _ in others)
            unrelated = sum(kind != SAME_GTIN and each.log_odds - kind.log_odds < HOPELESS for each, kind in others)
            if reused >= REUSED_BY_SHOP or unrelated >= UNRELATED_HOLDERS:
                for each, kind in holders:
                    each.evidence.remove(kind)
                    each.log_odds -= kind.log_odds
    return candidates
