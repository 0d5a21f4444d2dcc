"""A pair's log-odds: the pair model's score, what identifiers add to it, and a second opinion on close calls."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.close_calls import SecondOpinion
from offermatch.services.scoring.evidence import Evidence, EvidenceWeights, identifier_evidence, title_evidence
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.image_embeddings import embedding_log_odds
from offermatch.services.scoring.pair_model import PairModel
from offermatch.services.scoring.rarity import Value, common_values, value_behind
from offermatch.services.scoring.statistics import Statistics

HOPELESS = -3.5  # log-odds, below which equal wording is not looked for
UNREADABLE = -8.0  # the log-odds of a title with no letter or digit, and of two with nothing in common
SECOND_OPINIONS = 2  # for each offer

# For each pair, the token of either offer that counts most against it, or nothing.
Blame = Callable[[Sequence[Pair], Statistics], list[tuple[str, str]]]


class Candidate(Struct, gc=False):
    """Another offer, scored against the one in hand."""

    profile: Profile
    log_odds: float
    evidence: list[Evidence]
    embedding: float = 0.0  # the part of the log-odds that comes from what the pictures show
    common: tuple[Value, ...] = ()  # what the two share, but too many others too


@dataclass(frozen=True)
class Scorer:
    model: PairModel
    weights: EvidenceWeights = field(default_factory=EvidenceWeights)
    second_opinion: SecondOpinion | None = None
    blame: Blame | None = None

    def score(self, pairs: Sequence[Pair], statistics: Statistics, common: Collection[Value] = ()) -> list[Candidate]:
        """The second offer of each pair, as a candidate for the first. `common` values are known to say nothing."""
        candidates = with_evidence(pairs, self.model(pairs, statistics).tolist(), self.weights, common)
        self._settle_close_calls([(own, each) for (own, _), each in zip(pairs, candidates, strict=True)])
        return candidates

    def rank(
        self, profiles: Sequence[Profile], found: Sequence[Sequence[Profile]], statistics: Statistics
    ) -> list[list[Candidate]]:
        """Each profile's candidates, best first."""
        return self.rank_scored(profiles, found, self.model(pairs_of(profiles, found), statistics).tolist())

    def rank_scored(
        self, profiles: Sequence[Profile], found: Sequence[Sequence[Profile]], scores: Sequence[float]
    ) -> list[list[Candidate]]:
        """`scores` are the pair model's."""
        scored = iter(with_evidence(pairs_of(profiles, found), scores, self.weights))
        rows = [best_first(list(islice(scored, len(others)))) for others in found]
        if self.second_opinion:
            leading = zip(profiles, (row[:SECOND_OPINIONS] for row in rows), strict=True)
            self._settle_close_calls([(own, each) for own, row in leading for each in row])
            rows = list(map(best_first, rows))
        return rows

    def _settle_close_calls(self, scored: Sequence[tuple[Profile, Candidate]]) -> None:
        if self.second_opinion and (close := [each for each in scored if self.second_opinion.wanted(each[1].log_odds)]):
            pairs = [(own.offer, each.profile.offer) for own, each in close]
            opinions = self.second_opinion(pairs, [each.log_odds for _, each in close])
            for (_, each), log_odds in zip(close, opinions, strict=True):
                each.log_odds = log_odds


def pairs_of(profiles: Sequence[Profile], found: Sequence[Sequence[Profile]]) -> list[Pair]:
    return [(profile, other) for profile, others in zip(profiles, found, strict=True) for other in others]


def with_evidence(
    pairs: Sequence[Pair], scores: Sequence[float], weights: EvidenceWeights, common: Collection[Value] = ()
) -> list[Candidate]:
    """`scores` are the pair model's."""
    candidates, marked = [], []
    holders: dict[Value, dict[str, Profile]] = defaultdict(dict)
    for (own, other), log_odds in zip(pairs, scores, strict=True):
        left, right = own.extraction, other.extraction
        evidence = identifier_evidence(left, right) if left.gtin or left.picture else []
        # The pair model learns only from titles that are alike, so it is too mild on those that a barcode brings.
        brought = "same_gtin" in evidence and log_odds < 0 and set(left.words).isdisjoint(right.words)
        if brought or not (left.text and right.text):
            log_odds = min(log_odds, UNREADABLE)
        elif log_odds > HOPELESS:
            evidence += title_evidence(left, right)
        candidates.append(candidate := Candidate(other, log_odds, evidence))
        if evidence or left.embedding:
            marked.append((own, candidate))
            for value in filter(None, [value_behind(kind, left) for kind in evidence]):
                holders[value] |= {own.key: own, other.key: other}
    common = common_values(holders).union(common)
    for own, candidate in marked:
        left, right = own.extraction, candidate.profile.extraction
        if common:
            shared = {
                kind: common & {value_behind(kind, left), value_behind(kind, right)} for kind in candidate.evidence
            }
            candidate.evidence = [kind for kind, values in shared.items() if not values]
            candidate.common = tuple(each for kind in shared if kind != "same_model" for each in shared[kind])
        if left.embedding and common.isdisjoint((left.picture, right.picture)):
            candidate.embedding = embedding_log_odds(left, right, candidate.log_odds)
        candidate.log_odds += candidate.embedding + weights.of(candidate.evidence)
    return candidates


def best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("log_odds"), reverse=True)
