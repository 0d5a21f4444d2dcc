"""A person's verdict takes effect: products merge or split at once."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from offermatch.schemas.events import DeadLetterCause, Reason
from offermatch.services.deciding import membership
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.ledger import Ledger
from offermatch.services.deciding.moving import Mover
from offermatch.services.deciding.regrouping import Group
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.deciding.undoing import restore
from offermatch.services.deciding.verdicts import ANSWERS
from offermatch.services.domain.changes import Ruling
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary, StandingVerdict
from offermatch.services.domain.questions import Answer, Arrangement
from offermatch.services.feeds.validation import refuse


@dataclass
class Rulings:
    ledger: Ledger
    judge: Judge
    mover: Mover
    second_thoughts: SecondThoughts

    def apply(self, ruling: Ruling) -> str:
        """Returns how the message ended."""
        verdicts, same = self.ledger.verdicts, ruling.same
        standing = verdicts.on(ruling.left).get(ruling.right)
        if same is (standing.same if standing else None):
            if standing and not same and {*standing.keys} <= self.ledger.offers.keys():
                # A review may have come between their products since, by following a merge.
                self._close_question(self.ledger.offers[ruling.left], self.ledger.offers[ruling.right], _said(standing))
            return "repeat"
        if standing and same is None:
            self._retract(standing, ruling)
            return "verdict"
        assert same is not None
        if unknown := [key for key in (ruling.left, ruling.right) if key not in self.ledger.offers]:
            return self._refuse(ruling, "unknown_offer", f"the catalog has no offer {unknown[0]}")
        if objection := verdicts.objection(ruling.left, ruling.right, same):
            return self._refuse(ruling, "contradiction", objection)

        left, right = (self.ledger.offers[key] for key in sorted((ruling.left, ruling.right)))
        verdict = StandingVerdict(left.key, right.key, same, ruling.reviewer, left.reading, right.reading)
        verdicts.add(verdict)
        for stored in (left, right):
            self.ledger.change(stored.product_id).judged.add(stored.key)
        if (left.product_id == right.product_id) != same:
            groups = self._arranged(ruling) or (self._united(left, right) if same else self._divided(left, right))
            self.mover.carry_out(groups, _said(verdict))
        elif not same:
            self._close_question(left, right, _said(verdict))
        return "verdict"

    def _refuse(self, ruling: Ruling, cause: DeadLetterCause, detail: str) -> str:
        self.ledger.changes.refusals.append(refuse(ruling.message, cause, detail))
        return "dead_letter"

    def _retract(self, verdict: StandingVerdict, ruling: Ruling) -> None:
        """An undo puts back what was. Otherwise the model decides again."""
        self.ledger.verdicts.drop(verdict)
        left, right = map(self.ledger.offers.get, verdict.keys)
        if not (left and right) or right.key in self.ledger.verdicts.circle(left.key):
            return
        reason = Reason("verdict", f"{ruling.reviewer} retracted the verdict on {left.key} and {right.key}")
        if (prior := _arrangement(ruling)) and (groups := self._arranged(ruling)):
            self.mover.carry_out(groups, reason)
            restore(prior, self.mover, reason)
        elif left.product_id != right.product_id:
            self.second_thoughts.reconsider(left, right)
        elif not left.placement == right.placement == "confirmed":
            self.second_thoughts.reconsider_split(self._divided(left, right), reason)

    def _arranged(self, ruling: Ruling) -> list[Group]:
        """The groups that an answer asks for, if it does and the verdicts allow them."""
        if not (arrangement := _arrangement(ruling)):
            return []
        ledger, aside = self.ledger, set(arrangement.aside)
        ledger.recall_offers(aside)
        ledger.recall_products(arrangement.homes)
        named = {ledger.offers[key].product_id for key in (ruling.left, ruling.right)}
        # A verdict that moved only some offers left the others behind, in their home or in a new product.
        held = Counter(ledger.offers[key].product_id for key in aside if key in ledger.offers)
        parts = {each for each, count in held.items() if count == ledger.products[each].offer_count}
        members = ledger.all_members(sorted({*named, *parts, *arrangement.homes}))
        aside.update(each.key for each in members if each.product_id in {*arrangement.homes[:1]} - named)
        groups = _groups(*([each for each in members if (each.key in aside) is side] for side in (True, False)))
        return [] if self.ledger.verdicts.forbidding([[one.key for one in each.members] for each in groups]) else groups

    def _united(self, left: StoredOffer, right: StoredOffer) -> list[Group]:
        """Both products whole. If both are imported, or other members stand in the way, only bound offers move."""
        sides = sorted((left, right), key=lambda each: self.ledger.products[each.product_id].offer_count)
        products = [self.ledger.products[each.product_id] for each in sides]
        overruled = {each.attribute for each in self.judge.clash(*(membership.summary_of([each]) for each in sides))}

        def fits(own: ProductSummary, judged: Collection[str], other: ProductSummary) -> bool:
            kept_out = self.ledger.verdicts.apart_from(judged) & other.judged
            return not kept_out and all(each.attribute in overruled for each in self.judge.clash(own, other))

        if not all(each.imported for each in products) and fits(products[0], products[0].judged, products[1]):
            return [Group(sides, products)]
        members = self.ledger.all_members([each.product_id for each in sides])
        circle = self.ledger.verdicts.circle(left.key)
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
        members = self.ledger.all_members([left.product_id])
        judged = self.ledger.products[left.product_id].judged
        self.ledger.verdicts.recall(judged)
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
                bound.update(circle := self.ledger.verdicts.circle(key))
                goes_left |= dict.fromkeys(circle, goes_left[key])
        return _groups(*([each for each in members if goes_left[each.key] is side] for side in (True, False)))

    def _close_question(self, left: StoredOffer, right: StoredOffer, reason: Reason) -> None:
        for stored in self.ledger.reviewed_between(left.product_id, right.product_id):
            self.ledger.close_review(stored)
            self.mover.announce(stored, "updated").reasons = [reason]


def _said(verdict: StandingVerdict) -> Reason:
    left, right = verdict.keys
    return Reason("verdict", f"{verdict.reviewer} says that {left} and {right} are {ANSWERS[verdict.same]}")


def _arrangement(ruling: Ruling) -> Arrangement | None:
    return ruling.message.arrangement if isinstance(ruling.message, Answer) else None


def _groups(*parts: Sequence[StoredOffer]) -> list[Group]:
    return [Group(list(members)) for members in parts if members]
