"""Products compete for an offer, and the winner is checked as a whole."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from offermatch.services.attributes.differences import Contrast, Difference
from offermatch.services.attributes.rules import Effect, Rules
from offermatch.services.deciding.policy import Policy
from offermatch.services.domain.offers import Placement, Profile
from offermatch.services.domain.products import ProductSummary
from offermatch.services.pricing.check import UNCHECKED, PriceCheck, PriceChecker
from offermatch.services.scoring.evidence import SAME_GTIN, SAME_WORDS
from offermatch.services.scoring.scorer import SHOWN, Candidate

Entrants = Sequence[tuple[ProductSummary, Sequence[Candidate]]]  # products, each with its scored members, best first

SAME_SHOP = -3.0  # log-odds: a shop seldom lists one product twice, unless in the same words
BEST_MEMBER_SHARE = 0.8  # the rest comes from the mean, so one vague member does not speak for all
SETTLED_BY_GTIN = ("brand", "wording", "count")
TOO_CLOSE = 1.0  # log-odds between the winner and a runner-up


class Contender(Struct, gc=False):
    """A product, with what speaks for and against it."""

    product: ProductSummary
    closest: Candidate
    log_odds: float
    same_shop: bool
    agreed: Sequence[str] = ()
    differences: Sequence[Difference] = ()  # from the closest member
    conflicts: Sequence[Difference] = ()
    doubts: Sequence[Difference] = ()

    @property
    def probability(self) -> float:
        return 0.0 if self.conflicts else probability(self.log_odds)

    @property
    def shares_gtin(self) -> bool:
        return SAME_GTIN in self.closest.evidence


class Judgement(Struct, gc=False):
    placement: Placement
    contenders: list[Contender]  # the one to join or to ask about comes first
    price: PriceCheck = UNCHECKED
    rival: Contender | None = None


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@dataclass(frozen=True)
class Judge:
    policy: Policy
    rules: Rules
    contrast: Contrast
    check_price: PriceChecker

    def __call__(self, profile: Profile, entrants: Entrants) -> Judgement:
        contenders = self._shortlist(profile, entrants)
        if not contenders:
            return Judgement("new", [])
        best, review_at = contenders[0], self.policy.review_at
        if best.probability >= self.policy.floor:
            price = self.check_price(profile.offer, best.product.quotes.values())
            if review_at is None:
                return Judgement("match", contenders, price)
            rival = _rival(contenders)
            doubted = rival or price.status == "outlier" or _in_doubt(profile, best)
            sure = best.probability >= self.policy.match_at and not doubted
            return Judgement("match" if sure else "review", contenders, price, rival)
        # A shared barcode is worth a question even against a conflict: one of the two shops is wrong.
        if review_at is not None and (twin := next((each for each in contenders if each.shares_gtin), None)):
            return Judgement("review", [twin, *(each for each in contenders if each is not twin)])
        return Judgement("new", contenders)

    def _shortlist(self, profile: Profile, entrants: Entrants) -> list[Contender]:
        """The best few products and any that shares the barcode, those with a conflict last."""
        rules = self.rules.of(profile.offer.category)
        clear: list[Contender] = []
        conflicting: list[Contender] = []
        for each in sorted((_contender(profile, *entrant) for entrant in entrants), key=lambda each: -each.log_odds):
            if len(clear) < SHOWN or each.shares_gtin:
                self._examine(profile, each, rules)
                (conflicting if each.conflicts else clear).append(each)
        # Where nothing is likely, the conflict is what explains the decision.
        if (
            conflicting
            and clear
            and clear[0].probability < min(self.policy.floor, probability(conflicting[0].log_odds))
        ):
            return [conflicting[0], *clear, *conflicting[1:]]
        return clear + conflicting

    def _examine(self, profile: Profile, contender: Contender, rules: Mapping[str, Effect]) -> None:
        contender.agreed, contender.differences = self.contrast.between(
            profile.reading, contender.closest.profile.reading
        )
        contender.doubts = [each for each in contender.differences if rules.get(each.rule, "ignored") != "ignored"]
        # Failing the closest member, any other: an offer that leaves a value out is no bridge between two that differ.
        contender.conflicts = [each for each in contender.doubts if rules[each.rule] == "separates"] or [
            Difference(name, values, stated)
            for name, values in profile.reading.attributes.items()
            if rules.get(name) == "separates"
            for stated in contender.product.values.get(name, ())
            if self.contrast.conflict(name, values, stated)
        ]


def _contender(profile: Profile, product: ProductSummary, members: Sequence[Candidate]) -> Contender:
    closest = members[0]
    if profile.reading.gtin:
        closest = next((member for member in members if SAME_GTIN in member.evidence), closest)
    mean = sum(member.log_odds for member in members) / len(members)
    log_odds = BEST_MEMBER_SHARE * members[0].log_odds + (1 - BEST_MEMBER_SHARE) * mean
    # Without a number, equal titles from one shop are more often its vague name for several products.
    relisted = SAME_WORDS in closest.evidence and bool(profile.reading.numbers)
    same_shop = profile.offer.shop in product.shops and not relisted
    return Contender(product, closest, log_odds + SAME_SHOP * same_shop, same_shop)


def _in_doubt(profile: Profile, best: Contender) -> bool:
    if best.shares_gtin:
        # Sellers put one barcode on multipacks, bundles and editions too, so it settles only the weaker doubts.
        return any(each.kind != "hinted" and each.attribute not in SETTLED_BY_GTIN for each in best.doubts)
    gtin, known = profile.reading.gtin, best.product.gtins
    return bool(best.doubts or (gtin and known and gtin not in known))


def _rival(contenders: Sequence[Contender]) -> Contender | None:
    """A runner-up that is too close to call. One that itself waits for review is likely the same product."""
    best = contenders[0]
    for other in contenders[1:]:
        if other.conflicts or other.log_odds < best.log_odds - TOO_CLOSE:
            return None
        if not (other.product.review_id or best.product.review_id):
            return other
    return None
