"""A pair's log-odds: the trees' score, what identifiers add to it, and a second opinion on close calls."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.close_calls import SecondOpinion
from offermatch.services.scoring.evidence import (
    PICTURES,
    Evidence,
    EvidenceWeights,
    identifier_evidence,
    title_evidence,
)
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.image_embeddings import embedding_log_odds
from offermatch.services.scoring.pair_model import PairModel
from offermatch.services.scoring.words import WordWeights

SHOWN = 3
HOPELESS = -3.5  # log-odds
REUSED_BY_SHOP = 2
UNRELATED_HOLDERS = 3
UNREADABLE = -8.0  # the log-odds of a title with no letter or digit
SECOND_OPINIONS = 2  # for each offer


class Candidate(Struct, gc=False):
    """Another offer, scored against the one in hand."""

    profile: Profile
    log_odds: float
    evidence: list[Evidence]
    embedding: float = 0.0  # the part of the log-odds that comes from what the pictures show


@dataclass(frozen=True)
class Scorer:
    model: PairModel
    worth: EvidenceWeights = field(default_factory=EvidenceWeights)
    second_opinion: SecondOpinion | None = None

    def score(
        self, pairs: Sequence[Pair], weights: WordWeights, placeholders: Collection[object] = ()
    ) -> list[Candidate]:
        """The second offer of each pair, as a candidate for the first. `placeholders` are barcodes and pictures."""
        candidates = self.first_opinions(pairs, weights, placeholders)
        self._settle_close_calls([(own, each) for (own, _), each in zip(pairs, candidates, strict=True)])
        return candidates

    def first_opinions(
        self, pairs: Sequence[Pair], weights: WordWeights, placeholders: Collection[object] = ()
    ) -> list[Candidate]:
        candidates = []
        for (own, other), log_odds in zip(pairs, self.model(pairs, weights).tolist(), strict=True):
            left, right = own.extraction, other.extraction
            if not (left.text and right.text):
                log_odds = UNREADABLE
            evidence = identifier_evidence(left, right, placeholders) if left.gtin or left.picture else []
            embedding = embedding_log_odds(left, right, placeholders, log_odds) if left.embedding else 0.0
            log_odds += embedding
            if log_odds > HOPELESS:
                evidence += title_evidence(left, right)
            log_odds += self.worth.of(evidence) if evidence else 0.0
            candidates.append(Candidate(other, log_odds, evidence, embedding))
        return candidates

    def rank(
        self,
        profiles: Sequence[Profile],
        found: Sequence[Sequence[Profile]],
        weights: WordWeights,
        placeholders: Collection[object] = (),
    ) -> list[list[Candidate]]:
        """Each profile's candidates, best first. Hopeless ones are left out, but for a few to show."""
        pairs = [(profile, other) for profile, others in zip(profiles, found, strict=True) for other in others]
        scored = iter(self.first_opinions(pairs, weights, placeholders))
        rows = [
            best_first(self._without_placeholders(own, list(islice(scored, len(others)))))
            for own, others in zip(profiles, found, strict=True)
        ]
        if self.second_opinion:
            leading = zip(profiles, (row[:SECOND_OPINIONS] for row in rows), strict=True)
            self._settle_close_calls([(own, each) for own, row in leading for each in row])
            rows = list(map(best_first, rows))
        return [row[:SHOWN] + [each for each in row[SHOWN:] if has_a_chance(each)] for row in rows]

    def _settle_close_calls(self, scored: Sequence[tuple[Profile, Candidate]]) -> None:
        if self.second_opinion and (close := [each for each in scored if self.second_opinion.wanted(each[1].log_odds)]):
            pairs = [(own.offer, each.profile.offer) for own, each in close]
            opinions = self.second_opinion(pairs, [each.log_odds for _, each in close])
            for (_, each), log_odds in zip(close, opinions, strict=True):
                each.log_odds = log_odds

    def _without_placeholders(self, own: Profile, candidates: list[Candidate]) -> list[Candidate]:
        """A barcode or picture that a shop reuses is no evidence. Nor is a picture that unrelated offers share."""
        if own.extraction.gtin or own.extraction.picture:
            for kinds in (("same_gtin",), PICTURES):
                holders = [(each, kind) for each in candidates for kind in each.evidence if kind in kinds]
                signs = Counter[str]()
                for each, kind in holders:
                    if "same_words" not in each.evidence:
                        signs["reused"] += each.profile.offer.shop == own.offer.shop
                        signs["unrelated"] += (
                            kind in PICTURES and each.log_odds - each.embedding - self.worth.of([kind]) < HOPELESS
                        )
                if signs["reused"] >= REUSED_BY_SHOP or signs["unrelated"] >= UNRELATED_HOLDERS:
                    for each, kind in holders:
                        each.evidence.remove(kind)
                        each.log_odds -= self.worth.of([kind])
                        if kind in PICTURES:
                            each.log_odds, each.embedding = each.log_odds - each.embedding, 0.0
        return candidates


def has_a_chance(candidate: Candidate) -> bool:
    return candidate.log_odds > HOPELESS or "same_gtin" in candidate.evidence


def best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("log_odds"), reverse=True)
