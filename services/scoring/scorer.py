"""Boosted trees over the pair features."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from msgspec import Struct

from offermatch.services.attributes.differences import Contrast, Difference
from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.features import Pair, as_table, pair_features
from offermatch.services.scoring.identifiers import Evidence, identifier_evidence
from offermatch.services.scoring.words import WordWeights

PAIRS_AT_ONCE = 10_000
UNREADABLE = -8.0  # the log-odds of a title with no letter or digit


class Candidate(Struct, gc=False):
    """Another offer, scored against the one in hand."""

    profile: Profile
    log_odds: float
    agreed: list[str]
    differences: list[Difference]
    evidence: list[Evidence]


class Scorer:
    def __init__(self, trees: lightgbm.Booster, contrast: Contrast) -> None:
        self._trees, self._contrast = trees, contrast
        self._feature_names = trees.feature_name()

    def score(self, pairs: Sequence[Pair], weights: WordWeights) -> list[Candidate]:
        """The second offer of each pair, as a candidate for the first."""
        chunks = (pairs[start : start + PAIRS_AT_ONCE] for start in range(0, len(pairs), PAIRS_AT_ONCE))
        return [candidate for chunk in chunks for candidate in self._score(chunk, weights)]

    def _score(self, pairs: Sequence[Pair], weights: WordWeights) -> list[Candidate]:
        features = pair_features(pairs, weights, self._contrast)
        # By name, so that a model still works after a release adds features.
        table = as_table(features.columns, self._feature_names)
        scores = np.asarray(self._trees.predict(table, raw_score=True, num_threads=1)).tolist()
        candidates = []
        for (own, other), log_odds, (agreed, differences) in zip(pairs, scores, features.contrasts, strict=True):
            if not (own.reading.text and other.reading.text):
                log_odds = UNREADABLE
            if evidence := identifier_evidence(own.reading, other.reading):
                log_odds += sum(each.log_odds for each in evidence)
            candidates.append(Candidate(other, log_odds, agreed, differences, evidence))
        return candidates

    def rank(
        self, profiles: Sequence[Profile], found: Sequence[Sequence[Profile]], weights: WordWeights
    ) -> list[list[Candidate]]:
        """Each profile's candidates, best first."""
        pairs = [(profile, other) for profile, others in zip(profiles, found, strict=True) for other in others]
        scored = iter(self.score(pairs, weights))
        return [sorted((next(scored) for _ in others), key=lambda each: -each.log_odds) for others in found]
