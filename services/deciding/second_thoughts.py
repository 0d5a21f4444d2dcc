"""An offer that fits two products casts doubt on both. They are looked at again: they merge, or offers move."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Protocol

from offermatch.schemas.events import Reason
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.moving import Mover
from offermatch.services.deciding.placeholders import misled_by, placeholders_among
from offermatch.services.deciding.regrouping import Group, Regrouper
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records import membership
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.scorer import Candidate

Doubt = tuple[float, str, str]  # log-odds, and two offers that fit so well but are apart

ROUNDS = 3
STRONG_DOUBT = 1.5  # log-odds
DISSENT = 0.5  # the share of a small product that must fit its newcomer badly for a second look


class Score(Protocol):
    def __call__(self, pairs: Sequence[Pair], *, placeholders: Collection[object]) -> list[Candidate]: ...


@dataclass
class SecondThoughts:
    unit: UnitOfWork
    judge: Judge
    mover: Mover
    score: Score
    _doubts: list[Doubt] = field(default_factory=list)
    _unmatched_pictures: set[int] = field(default_factory=set)
    _scores: dict[tuple[str, str], Candidate] = field(default_factory=dict)

    def note(self, stored: StoredOffer, judgement: Judgement, entrants: Sequence[Sequence[Candidate]]) -> None:
        """Remembers the other products that the offer fitted, or would have but for an offer of its own shop."""
        winner = judgement.contenders[0] if judgement.placement == "match" and judgement.contenders else None
        if (
            winner
            and winner.standing
            and winner.standing.dissent >= DISSENT
            and winner.product.offer_count <= REPRESENTATIVES
        ):
            self._doubts.append((-math.inf, stored.key, stored.key))
        if stored.extraction.picture and not winner:
            self._unmatched_pictures.add(stored.extraction.picture)
        if winner and len(entrants) == 1:
            return
        refused = {each.product.product_id for each in judgement.contenders if each.conflicts}
        if judgement.placement == "review" and not judgement.contenders[0].same_shop:
            refused.add(judgement.contenders[0].product.product_id)
        for members in filter(lambda members: self._would_match(members[0]), entrants):
            other = next((each for each in members if each.profile.offer.shop != stored.offer.shop), None)
            apart = other and self.unit.offers[other.profile.key].product_id not in (stored.product_id, *refused)
            if other and apart and self._would_match(other):
                self._doubts.append((other.log_odds, stored.key, other.profile.key))

    def reconsider(self, left: StoredOffer, right: StoredOffer) -> None:
        self._doubts.append((math.inf, left.key, right.key))

    def reconsider_split(self, parts: Sequence[Group], reason: Reason) -> None:
        """The two parts of one product stay together only if the model would join them."""
        samples = [Group(part.members[:REPRESENTATIVES]) for part in parts]
        self._score_all([samples])
        regrouper = Regrouper(self.judge, self._scored, afresh=True)
        clash = self.judge.clash(*(membership.summary_of(part.members) for part in parts))
        if clash or len(regrouper.regroup(samples)) > 1:
            small = all(len(part.members) <= REPRESENTATIVES for part in parts)
            self.mover.carry_out(parts, reason, doubting=regrouper if small else None)
        self._scores.clear()  # later messages of the batch may change these offers

    def settle(self) -> None:
        """In rounds, so that each scores its pairs in one call and touches a product once."""
        if self._unmatched_pictures:
            self._doubts += [(-math.inf, each.key, each.key) for each in misled_by(self._unmatched_pictures, self.unit)]
        waiting, seen = sorted(self._doubts, reverse=True), set[frozenset[tuple[str, int]]]()
        for _ in range(ROUNDS):
            cases, waiting = self._next_round(waiting, seen)
            if not cases:
                return
            grouped, regrouper = self.weigh(cases, {})
            for groups in grouped:
                self.mover.carry_out(regrouper.regroup(groups), doubting=regrouper)

    def weigh(
        self, cases: Sequence[Sequence[str]], parts: Mapping[str, list[Group]]
    ) -> tuple[list[list[Group]], Regrouper]:
        """Scores each case's products, in groups. One that is in `parts` comes apart into those."""
        products = [self.unit.products[product_id] for case in cases for product_id in case]
        self.unit.recall_representatives([each.product_id for each in products])
        self.unit.verdicts.recall({key for each in products for key in each.judged})
        grouped = [[group for each in case for group in parts.get(each) or self._groups(each)] for case in cases]
        self._score_all(grouped)
        return grouped, Regrouper(self.judge, self._scored)

    def dismiss(self, keys: Collection[str]) -> None:
        """The doubts among these offers have been settled otherwise."""
        self._doubts = [each for each in self._doubts if not (each[1] in keys and each[2] in keys)]

    def _would_match(self, other: Candidate) -> bool:
        return probability(self.judge.contest.between_offers(other.log_odds)) >= self.judge.policy.match_at

    def _next_round(
        self, doubts: list[Doubt], seen: set[frozenset[tuple[str, int]]]
    ) -> tuple[list[list[str]], list[Doubt]]:
        cases, later, busy = [], [], set[str]()
        for doubt in doubts:
            own, other = (self.unit.product_of(key) for key in doubt[1:])
            if not own or not other or (own is other) != (doubt[1] == doubt[2]) or own.contested or other.contested:
                continue
            if own.imported and other.imported:
                continue
            if own is not other and doubt[0] < STRONG_DOUBT and self._plainly_two(own, other):
                continue
            state = frozenset((each.product_id, each.offer_count) for each in (own, other))
            if state in seen:
                continue
            if own.product_id in busy or other.product_id in busy:
                later.append(doubt)
            else:
                seen.add(state)
                busy |= {own.product_id, other.product_id}
                cases.append(sorted({own.product_id, other.product_id}))
        return cases, later

    def _plainly_two(self, own: ProductSummary, other: ProductSummary) -> bool:
        """Such products seldom change on a second look, which costs more than a first."""
        in_both = len(own.shops.keys() & other.shops.keys())
        return in_both > 1 or bool(in_both and self.judge.clash(own, other))

    def _groups(self, product_id: str) -> list[Group]:
        """What a person or an import has put together stays whole, as does what is too large to score."""
        product, members = self.unit.products[product_id], self.unit.members(product_id)
        if product.offer_count == len(members) <= REPRESENTATIVES and not (product.imported or product.judged):
            return [Group([member]) for member in members]
        sample = sorted(members, key=lambda each: each.entry is None)[:REPRESENTATIVES]
        return [Group(sample, [product], self.unit.verdicts.apart_from(product.judged), product.judged)]

    def _score_all(self, cases: Sequence[Sequence[Group]]) -> None:
        across = (pair for groups in cases for pair in combinations(groups, 2))
        wanted = ((own, other) for left, right in across for own in left.members for other in right.members)
        pairs = [(own, other) for own, other in wanted if (own.key, other.key) not in self._scores]
        placeholders = placeholders_among([own for own, _ in pairs], self.unit)
        for (own, other), candidate in zip(pairs, self.score(pairs, placeholders=placeholders), strict=True):
            self._scores[own.key, other.key] = candidate
            self._scores[other.key, own.key] = Candidate(own, candidate.log_odds, candidate.evidence)

    def _scored(self, own: StoredOffer, other: StoredOffer) -> Candidate:
        return self._scores[own.key, other.key]
