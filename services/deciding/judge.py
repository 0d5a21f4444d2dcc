"""Products compete for an offer, and the winner is checked as a whole."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from offermatch.services.attributes.differences import Contrast, Difference, Effect, Rules
from offermatch.services.deciding.policy import Policy
from offermatch.services.domain.offers import Placement, Profile
from offermatch.services.domain.products import ProductSummary
from offermatch.services.pricing.check import UNCHECKED, PriceCheck, check_price
from offermatch.services.scoring.identifiers import SAME_GTIN
from offermatch.services.scoring.scorer import Candidate

SAME_SHOP = -3.0  # log-odds: a shop seldom lists one product twice, unless in the same words
BEST_MEMBER_SHARE = 0.6  # the rest comes from the mean, so one vague member does not speak for all
TOO_CLOSE = 1.0  # log-odds between the winner and a runner-up
HOPELESS = -5.0


class Contender(Struct, gc=False):
    """A product, with what speaks for and against it."""

    product: ProductSummary
    closest: Candidate
    log_odds: float
    same_shop: bool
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

    def __call__(self, profile: Profile, entrants: Sequence[tuple[ProductSummary, Sequence[Candidate]]]) -> Judgement:
        """`entrants` are products, each with its scored members, best first."""
        rules = self.rules.of(profile.offer.category)
        contenders = [self._contender(profile, product, members, rules) for product, members in entrants]
        contenders.sort(key=lambda each: (bool(each.conflicts), -each.log_odds))
        if not contenders:
            return Judgement("new", [])
        best, review_at = contenders[0], self.policy.review_at
        if best.probability >= (self.policy.match_at if review_at is None else review_at):
            price = check_price(profile.offer, best.product.quotes.values())
            if review_at is None:
                return Judgement("match", contenders, price)
            rival = _rival(contenders)
            doubted = rival or price.status == "outlier" or (best.doubts and not best.shares_gtin)
            sure = best.probability >= self.policy.match_at and not doubted
            return Judgement("match" if sure else "review", contenders, price, rival)
        # A shared barcode is worth a question even against a conflict: one of the two shops is wrong.
        if review_at is not None and (twin := next((each for each in contenders if each.shares_gtin), None)):
            return Judgement("review", [twin, *(each for each in contenders if each is not twin)])
        return Judgement("new", contenders)

    def _contender(
        self, profile: Profile, product: ProductSummary, members: Sequence[Candidate], rules: Mapping[str, Effect]
    ) -> Contender:
        closest = members[0]
        if profile.reading.gtin:
            closest = next((member for member in members if SAME_GTIN in member.evidence), closest)
        mean = sum(member.log_odds for member in members) / len(members)
        log_odds = BEST_MEMBER_SHARE * members[0].log_odds + (1 - BEST_MEMBER_SHARE) * mean
        same_shop = profile.offer.shop in product.shops and not _same_words(profile, closest.profile)
        contender = Contender(product, closest, log_odds + SAME_SHOP * same_shop, same_shop)
        if log_odds > HOPELESS or contender.shares_gtin:
            contender.conflicts = self.conflicts(profile, product, rules) or [
                each for each in closest.differences if each.kind == "one-sided" and rules.get(each.rule) == "separates"
            ]
            contender.doubts = [each for each in closest.differences if rules.get(each.rule, "ignored") != "ignored"]
        return contender

    def conflicts(self, profile: Profile, product: ProductSummary, rules: Mapping[str, Effect]) -> list[Difference]:
        """With any member, so that an offer that leaves a value out is no bridge between two that differ."""
        return [
            Difference(name, values, stated)
            for name, values in profile.reading.attributes.items()
            if rules.get(name) == "separates"
            for stated in product.values.get(name, ())
            if self.contrast.conflict(name, values, stated)
        ]


def _same_words(left: Profile, right: Profile) -> bool:
    return sorted(left.reading.text.split()) == sorted(right.reading.text.split())


def _rival(contenders: Sequence[Contender]) -> Contender | None:
    """A runner-up that is too close to call. One that itself waits for review is likely the same product."""
    best = contenders[0]
    for other in contenders[1:]:
        if other.conflicts or other.log_odds < best.log_odds - TOO_CLOSE:
            return None
        if not (other.product.review_id or best.product.review_id):
            return other
    return None
