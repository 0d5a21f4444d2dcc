"""A person's verdict takes effect: products merge or split at once."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from offermatch.schemas.events import DeadLetterCause, Reason
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.moving import Mover
from offermatch.services.deciding.regrouping import Group
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.deciding.undoing import restore
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.deciding.verdicts import ANSWERS
from offermatch.services.domain.changes import ReceivedVerdict
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary, StandingVerdict
from offermatch.services.domain.questions import Answer, Arrangement
from offermatch.services.feeds.validation import refuse
from offermatch.services.records import membership


@dataclass
class Rulings:
    unit: UnitOfWork
    judge: Judge
    mover: Mover
    second_thoughts: SecondThoughts

    def apply(self, received: ReceivedVerdict) -> str:
        """Returns how the message ended."""
        verdicts, same = self.unit.verdicts, received.same
        standing = verdicts.on(received.left).get(received.right)
        if same is (standing.same if standing else None):
            if standing and not same and {*standing.keys} <= self.unit.offers.keys():
                # A review may have come between their products since, by following a merge.
                self._close_question(self.unit.offers[received.left], self.unit.offers[received.right], _said(standing))
            return "repeat"
        if standing and same is None:
            self._retract(standing, received)
            return "verdict"
        assert same is not None
        if unknown := [key for key in (received.left, received.right) if key not in self.unit.offers]:
            return self._refuse(received, "unknown_offer", f"the catalog has no offer {unknown[0]}")
        if objection := verdicts.objection(received.left, received.right, same):
            return self._refuse(received, "contradiction", objection)

        left, right = (self.unit.offers[key] for key in sorted((received.left, received.right)))
        verdict = StandingVerdict(left.key, right.key, same, received.reviewer, left.extraction, right.extraction)
        verdicts.add(verdict)
        for stored in (left, right):
            self.unit.change(stored.product_id).judged.add(stored.key)
        if (left.product_id == right.product_id) != same:
            groups = self._arranged(received) or (self._united(left, right) if same else self._divided(left, right))
            self.mover.carry_out(groups, _said(verdict))
        elif not same:
            self._close_question(left, right, _said(verdict))
        return "verdict"

    def _refuse(self, received: ReceivedVerdict, cause: DeadLetterCause, detail: str) -> str:
        self.unit.changes.refusals.append(refuse(received.message, cause, detail))
        return "dead_letter"

    def _retract(self, verdict: StandingVerdict, received: ReceivedVerdict) -> None:
        """An undo puts back what was. Otherwise the model decides again."""
        self.unit.verdicts.drop(verdict)
        left, right = map(self.unit.offers.get, verdict.keys)
        if not (left and right) or right.key in self.unit.verdicts.circle(left.key):
            return
        reason = Reason("verdict", f"{received.reviewer} retracted the verdict on {left.key} and {right.key}")
        if (prior := _arrangement(received)) and (groups := self._arranged(received)):
            self.mover.carry_out(groups, reason)
            restore(prior, self.mover, reason)
        elif left.product_id != right.product_id:
            self.second_thoughts.reconsider(left, right)
        elif not left.placement == right.placement == "confirmed":
            self.second_thoughts.reconsider_split(self._divided(left, right), reason)

    def _arranged(self, received: ReceivedVerdict) -> list[Group]:
        """The groups that an answer asks for, if it does and the verdicts allow them."""
        if not (arrangement := _arrangement(received)):
            return []
        unit, aside = self.unit, set(arrangement.aside)
        unit.recall_offers(aside)
        unit.recall_products(arrangement.homes)
        named = {unit.offers[key].product_id for key in (received.left, received.right)}
        # A verdict that moved only some offers left the others behind, in their home or in a new product.
        held = Counter(unit.offers[key].product_id for key in aside if key in unit.offers)
        parts = {each for each, count in held.items() if count == unit.products[each].offer_count}
        members = unit.all_members(sorted({*named, *parts, *arrangement.homes}))
        aside.update(each.key for each in members if each.product_id in {*arrangement.homes[:1]} - named)
        groups = _groups(*([each for each in members if (each.key in aside) is side] for side in (True, False)))
        return [] if self.unit.verdicts.forbidding([[one.key for one in each.members] for each in groups]) else groups

    def _united(self, left: StoredOffer, right: StoredOffer) -> list[Group]:
        """Both products whole. If both are imported, or other members stand in the way, only bound offers move."""
        sides = sorted((left, right), key=lambda each: self.unit.products[each.product_id].offer_count)
        products = [self.unit.products[each.product_id] for each in sides]
        overruled = {each.attribute for each in self.judge.clash(*(membership.summary_of([each]) for each in sides))}

        def fits(own: ProductSummary, judged: Collection[str], other: ProductSummary) -> bool:
            kept_out = self.unit.verdicts.apart_from(judged) & other.judged
            return not kept_out and all(each.attribute in overruled for each in self.judge.clash(own, other))

        if not all(each.imported for each in products) and fits(products[0], products[0].judged, products[1]):
            return [Group(sides, products)]
        members = self.unit.all_members([each.product_id for each in sides])
        circle = self.unit.verdicts.circle(left.key)
        bound = [each for each in members if each.key in circle]
        rests = [
            [each for each in members if each.product_id == side.product_id and each.key not in circle]
            for side in sides
        ]
        for stays, leaves in ((1, 0), (0, 1)):
            guests = [each for each in bound if each.product_id == sides[leaves].product_id]
            if fits(membership.summary_of(guests), circle, products[stays]):
                return _groups(bound + rests[stays], rests[leaves])
        return _groups(bound, *rests)

    def _divided(self, left: StoredOffer, right: StoredOffer) -> list[Group]:
        """Each other member goes with the one that it fits better, and takes along those that verdicts bind to it."""
        members = self.unit.all_members([left.product_id])
        judged = self.unit.products[left.product_id].judged
        self.unit.verdicts.recall(judged)
        fits = self.second_thoughts.score([(each, side) for each in members for side in (left, right)], placeholders=())
        goes_left = {each.key: fits[2 * at].log_odds >= fits[2 * at + 1].log_odds for at, each in enumerate(members)}
        if confirmed := [each.key for each in members if each.placement == "confirmed"]:
            # They stay together: with the one that is among them, or else with the one that most of them fit.
            votes = sum(1 if goes_left[key] else -1 for key in confirmed if key not in (left.key, right.key))
            own = (left.key in confirmed) - (right.key in confirmed)
            goes_left |= dict.fromkeys(confirmed, (own or votes) >= 0)
        goes_left |= {left.key: True, right.key: False}
        bound: set[str] = set()
        for key in (left.key, right.key, *sorted(judged)):
            if key not in bound:
                bound.update(circle := self.unit.verdicts.circle(key))
                goes_left |= dict.fromkeys(circle, goes_left[key])
        return _groups(*([each for each in members if goes_left[each.key] is side] for side in (True, False)))

    def _close_question(self, left: StoredOffer, right: StoredOffer, reason: Reason) -> None:
        for stored in self.unit.reviewed_between(left.product_id, right.product_id):
            self.unit.close_review(stored)
            self.mover.announce(stored, "updated").reasons = [reason]


def _said(verdict: StandingVerdict) -> Reason:
    left, right = verdict.keys
    return Reason("verdict", f"{verdict.reviewer} says that {left} and {right} are {ANSWERS[verdict.same]}")


def _arrangement(received: ReceivedVerdict) -> Arrangement | None:
    return received.message.arrangement if isinstance(received.message, Answer) else None


def _groups(*parts: Sequence[StoredOffer]) -> list[Group]:
    return [Group(list(members)) for members in parts if members]
