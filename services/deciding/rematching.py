"""Stored offers are judged again as if they arrived now. Only the outcome is written, so most change nothing."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from offermatch.schemas.events import Reason
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.moving import Mover
from offermatch.services.deciding.regrouping import STAYING, Group
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records import membership
from offermatch.services.scoring.scorer import Candidate, best_first

REMATCHED = Reason("rematched", "a rematch judged it again")


@dataclass
class Rematcher:
    """Moves are first made among drafts of the products. `Mover` then gives the ids, by its rules."""

    unit: UnitOfWork
    judge: Judge
    mover: Mover
    second_thoughts: SecondThoughts
    _drafts: dict[str, ProductSummary] = field(default_factory=dict)
    _moved: dict[str, str] = field(default_factory=dict)  # offer keys, each with its draft's id

    def rematch(self, ranked: Mapping[str, Sequence[Candidate]]) -> None:
        """The ledger has recalled these offers and their candidates."""
        self.unit.verdicts.recall(ranked)
        free = [self.unit.offers[key] for key in ranked if not self._is_pinned(self.unit.offers[key])]
        rows = self._with_own_product(free, ranked)
        judged = [(stored, *self._judge(stored, rows[stored.key])) for stored in free]
        self.mover.carry_out(self._groups(), REMATCHED)
        for stored, judgement, entrants in judged:
            self._ask_or_close(stored, judgement)
            self.second_thoughts.note(stored, judgement, entrants)
        self.second_thoughts.settle()

    def _is_pinned(self, stored: StoredOffer) -> bool:
        bound = self.unit.verdicts.circle(stored.key).keys() - {stored.key}
        if bound:
            self.unit.recall_offers(bound)
        return stored.placement == "confirmed" or any(key in self.unit.offers for key in bound)

    def _with_own_product(
        self, offers: Sequence[StoredOffer], ranked: Mapping[str, Sequence[Candidate]]
    ) -> dict[str, list[Candidate]]:
        """An offer must not leave its product only because the search missed it."""
        self.unit.recall_representatives({stored.product_id for stored in offers})
        rows = {stored.key: {each.profile.key: each for each in ranked[stored.key]} for stored in offers}
        pairs = [
            (stored, member)
            for stored in offers
            for member in [each for each in self.unit.members(stored.product_id) if each.entry is not None]
            if member is not stored and member.key not in rows[stored.key]
        ]
        for (stored, member), candidate in zip(pairs, self.second_thoughts.score(pairs, placeholders=()), strict=True):
            rows[stored.key][member.key] = candidate
        return {key: best_first(list(row.values())) for key, row in rows.items()}

    def _place_of(self, key: str) -> str:
        return self._moved.get(key) or self.unit.offers[key].product_id

    def _draft(self, product_id: str) -> ProductSummary:
        if product_id not in self._drafts:
            self._drafts[product_id] = copy.deepcopy(self.unit.products[product_id])
        return self._drafts[product_id]

    def _judge(self, stored: StoredOffer, row: Sequence[Candidate]) -> tuple[Judgement, list[list[Candidate]]]:
        home, represents = self._draft(stored.product_id), stored.entry is not None
        membership.leave(home, stored)
        home.representatives -= represents
        if apart := self.unit.verdicts.apart_from([stored.key]):
            self.unit.recall_offers(apart)
        barred = {self._place_of(key) for key in apart if key in self.unit.offers}
        members: dict[str, list[Candidate]] = {}
        for each in row:
            if each.profile.key in self.unit.offers and (place := self._place_of(each.profile.key)) not in barred:
                members.setdefault(place, []).append(each)
        entrants = [(self._drafts.get(place) or self.unit.products[place], each) for place, each in members.items()]
        judgement = self._favouring(home, self.judge(stored, entrants))
        if judgement.placement == "match":
            target = self._draft(judgement.contenders[0].product.product_id)
        elif home.offer_count:
            target = self._drafts[f"\0{stored.key}"] = ProductSummary(f"\0{stored.key}", membership.canonical(stored))
        else:
            target = home
        membership.join(target, stored)
        target.representatives += represents
        if target is not home:
            self._moved[stored.key] = target.product_id
        return judgement, list(members.values())

    def _favouring(self, home: ProductSummary, judgement: Judgement) -> Judgement:
        """A toss-up moves nothing, and nor does a doubt about a product that the model still finds likely enough."""
        own = next((each for each in judgement.contenders if each.product is home and not each.conflicts), None)
        if own:
            best = judgement.contenders[0]
            outdone = judgement.placement == "match" and best.log_odds > own.log_odds + STAYING
            # Rivals lower its probability, but unless one of them wins they are no reason to part it from its own.
            unrivalled = probability(self.judge.contest.between_offers(own.members[0].log_odds))
            if not outdone and max(own.probability, unrivalled * (not own.same_shop)) >= self.judge.policy.match_at:
                return Judgement("match", [own, *(each for each in judgement.contenders if each is not own)])
        return judgement

    def _groups(self) -> list[Group]:
        left = {self.unit.offers[key].product_id for key in self._moved}
        joined = {place for place in self._moved.values() if place in self.unit.products}
        groups: dict[str, list[StoredOffer]] = {}
        for member in self.unit.all_members(sorted(left | joined)):
            groups.setdefault(self._place_of(member.key), []).append(member)
        return [Group(members) for members in groups.values()]

    def _ask_or_close(self, stored: StoredOffer, judgement: Judgement) -> None:
        """Only an offer that is alone can be asked about. A question that is open stays as it is."""
        unit, product = self.unit, self.unit.products[stored.product_id]
        if product.offer_count > 1 or product.imported:
            return
        if judgement.placement == "review" and not stored.review_id:
            other = judgement.contenders[0]
            other_id = unit.offers[other.closest.profile.key].product_id
            stored.placement = "review"
            unit.open_review(stored, other_id, other.probability)
            unit.change(stored.product_id).contested = bool(judgement.rival)
            unit.keep(stored)
            self.mover.announce.explain(self.mover.announce(stored, "review"), stored, judgement)
        elif judgement.placement == "new" and stored.review_id:
            unit.close_review(stored)
            self.mover.announce(stored, "updated").reasons = [REMATCHED]
