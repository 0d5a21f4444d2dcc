"""Products compete for an offer, and the winner is checked as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter, mul
from typing import Self

import msgspec

from offermatch.services.attributes.differences import OPTION, Contrast, Difference
from offermatch.services.attributes.rules import Effect, Rules, effect_of
from offermatch.services.deciding.contenders import Contender, Judgement, in_doubt, is_relisting, standing_of
from offermatch.services.deciding.contest import Contest, probability
from offermatch.services.deciding.policy import Policy
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.products import ProductSummary
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.scoring.scorer import SHOWN, Candidate

Entrants = Sequence[tuple[ProductSummary, Sequence[Candidate]]]  # products, each with its scored members, best first

OTHER_OPTION = 3.0  # log-odds, for the order alone: of variants with one title, the right one comes first
TOO_CLOSE = 1.0  # log-odds between the winner and a runner-up
_LOG_ODDS = attrgetter("log_odds")


@dataclass(frozen=True)
class Judge:
    policy: Policy
    rules: Rules
    contrast: Contrast
    check_price: PriceChecker
    contest: Contest = field(default_factory=Contest)

    def following(self, relisted_share: float) -> Self:
        contest = msgspec.structs.replace(self.contest, same_shop=self.contest.same_shop_given(relisted_share))
        return replace(self, contest=contest)

    def __call__(self, profile: Profile, entrants: Entrants) -> Judgement:
        contenders = self._shortlist(profile, entrants)
        if not contenders:
            return Judgement("new", [])
        best, review_at = contenders[0], self.policy.review_at
        if best.probability >= self.policy.floor:
            price = self.check_price(profile.offer, best.product.quotes.values())
            if review_at is None:
                return Judgement("match", contenders, price)
            rival = self._rival(profile, contenders)
            doubted = rival or price.status == "outlier" or in_doubt(profile, best)
            sure = best.probability >= self.policy.match_at and not doubted
            return Judgement("match" if sure else "review", contenders, price, rival)
        # A shared barcode is worth a question even against a conflict: one of the two shops is wrong.
        if review_at is not None and (duplicate := next((each for each in contenders if each.shares_gtin), None)):
            return Judgement("review", [duplicate, *(each for each in contenders if each is not duplicate)])
        return Judgement("new", contenders)

    def examine(self, profile: Profile, contender: Contender) -> None:
        """Fills in how the offer differs from the closest member, and from the product as a whole."""
        rules, other = self.rules.of(profile.offer.category), contender.closest.profile.extraction
        contender.agreed, differences = self.contrast.between(profile.extraction, other)
        against_all = self._against_all(profile, contender.product, rules)
        differences += [
            each for each in against_all if not (each.attribute in rules or each.attribute in other.attributes)
        ]
        if differences:
            contender.differences, contender.doubts = differences, _counted(differences, rules)
            contender.other_option = any(each.rule == OPTION or each.rule not in rules for each in contender.doubts)
            contender.conflicts = [each for each in contender.doubts if effect_of(each, rules) == "separates"]
        # Failing the closest member, any other: an offer that leaves a value out is no bridge between two that differ.
        if against_all and not contender.conflicts:
            contender.conflicts = [each for each in against_all if each.attribute in rules]

    def conflicts(self, profile: Profile, product: ProductSummary) -> list[Difference]:
        rules = self.rules.of(profile.offer.category)
        return [each for each in self._against_all(profile, product, rules) if each.attribute in rules]

    def _against_all(self, profile: Profile, product: ProductSummary, rules: Mapping[str, Effect]) -> list[Difference]:
        """In the attributes that separate, and those that no rule names."""
        known = product.values
        return [
            Difference(name, own, stated)
            for name, own in profile.extraction.attributes.items()
            if name in known and rules.get(name, "separates") == "separates"
            for stated in known[name]
            if own != stated and self.contrast.conflict(name, own, stated)
        ]

    def clash(self, left: ProductSummary, right: ProductSummary) -> list[Difference]:
        """The conflicts between any member of one and any of the other."""
        scopes = [self.rules.of(product.canonical.category) for product in (left, right)]
        return [
            Difference(name, ours, theirs)
            for name, stated in left.values.items()
            if name in right.values and any(rules.get(name) == "separates" for rules in scopes)
            for ours in stated
            for theirs in right.values[name]
            if ours != theirs and self.contrast.conflict(name, ours, theirs)
        ]

    @cached_property
    def _weights(self) -> tuple[float, ...]:
        return msgspec.structs.astuple(self.contest)

    def _shortlist(self, profile: Profile, entrants: Entrants) -> list[Contender]:
        """The best few products and any that shares the barcode, those with a conflict last."""
        entered = [self._enter(profile, product, members) for product, members in entrants]
        entered.sort(key=_LOG_ODDS, reverse=True)
        clear: list[Contender] = []
        conflicting: list[Contender] = []
        plain = 0
        for each in entered:
            if plain < SHOWN or each.shares_gtin:
                self.examine(profile, each)
                (conflicting if each.conflicts else clear).append(each)
                # Variants with one title score alike, so the right one may come late.
                plain += not (each.conflicts or each.other_option)
        for each in clear:
            each.standing = standing_of(each, clear, entered)
            each.log_odds = sum(map(mul, self._weights, each.standing))
        if len(clear) > 1:
            clear.sort(key=lambda each: each.log_odds - OTHER_OPTION * each.other_option, reverse=True)
        # Where nothing is likely, the conflict is what explains the decision.
        if (
            conflicting
            and clear
            and clear[0].probability < min(self.policy.floor, probability(conflicting[0].log_odds))
        ):
            return [conflicting[0], *clear, *conflicting[1:]]
        return clear + conflicting

    def _enter(self, profile: Profile, product: ProductSummary, members: Sequence[Candidate]) -> Contender:
        closest = members[0]
        if profile.extraction.gtin:
            closest = next((member for member in members if "same_gtin" in member.evidence), closest)
        contender = Contender(product, members, closest, members[0].log_odds)
        if profile.offer.shop in product.shops:
            contender.relisted = any(is_relisting(profile, member) for member in members)
            contender.same_shop = not contender.relisted
            contender.log_odds += self.contest.relisted if contender.relisted else self.contest.same_shop
        return contender

    def _rival(self, profile: Profile, contenders: Sequence[Contender]) -> Contender | None:
        """A runner-up that is too close to call, and that is known to be another product than the winner."""
        best, rules = contenders[0], self.rules.of(profile.offer.category)
        for other in (each for each in contenders[1:] if each.other_option <= best.other_option):
            if other.conflicts or other.same_shop or other.members[0].log_odds < best.members[0].log_odds - TOO_CLOSE:
                continue
            _, differences = self.contrast.between(best.closest.profile.extraction, other.closest.profile.extraction)
            if (
                any(each.kind != "one-sided" for each in _counted(differences, rules))
                or self.conflicts(other.closest.profile, best.product)
                or self.conflicts(best.closest.profile, other.product)
            ):
                return other
        return None


def _counted(differences: Sequence[Difference], rules: Mapping[str, Effect]) -> list[Difference]:
    return [each for each in differences if effect_of(each, rules) != "ignored"]
