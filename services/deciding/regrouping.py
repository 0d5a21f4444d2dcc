"""Given how every pair of some offers scores, which of them are one product."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from msgspec import Struct

from offermatch.services.deciding.contenders import Contender, in_doubt, is_relisting
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records import membership
from offermatch.services.scoring.scorer import Candidate

Scores = Callable[[StoredOffer, StoredOffer], Candidate]  # the second, as a candidate for the first

STAYING = 0.5  # log-odds for two offers that share a product now, so that a toss-up moves nothing
_NO_SHOPS = frozenset[str]()


@dataclass(eq=False, slots=True)
class Group:
    """Offers that go together. For a product that is too large to take apart, `members` is a sample."""

    members: list[StoredOffer]
    whole: list[ProductSummary] = field(default_factory=list)
    apart_from: set[str] = field(default_factory=set)  # keys of offers that a verdict keeps out
    judged: set[str] = field(default_factory=set)  # keys of its own that have verdicts
    shops: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.shops = {member.offer.shop for member in self.members}
        for product in self.whole:
            self.shops.update(product.shops)

    def summaries(self) -> list[ProductSummary]:
        sampled = {product.product_id for product in self.whole}
        loose = [member for member in self.members if member.product_id not in sampled]
        return [*self.whole, membership.summary_of(loose)] if loose else self.whole

    def __add__(self, other: "Group") -> "Group":
        return Group(
            self.members + other.members,
            self.whole + other.whole,
            self.apart_from | other.apart_from,
            self.judged | other.judged,
        )


class Link(Struct, gc=False):
    """The scores of all pairs across two groups, summed up."""

    best: float
    total: float
    pairs: int
    relisting: frozenset[str]  # shops with an offer on each side that is the same listing

    def joined(self, other: "Link") -> "Link":
        return Link(
            max(self.best, other.best),
            self.total + other.total,
            self.pairs + other.pairs,
            self.relisting | other.relisting,
        )


@dataclass
class Regrouper:
    judge: Judge
    scores: Scores
    afresh: bool = False  # sharing a product now counts for nothing, since a verdict brought it about

    def regroup(self, groups: Sequence[Group]) -> list[Group]:
        """Joins the two that fit best, again and again, so that the order of arrival no longer matters."""
        groups, least = list(groups), self.judge.policy.match_at
        links = {pair: self._link(*pair) for pair in combinations(groups, 2)}
        fits = {pair: self._fit(*pair, link) for pair, link in links.items()}
        while fits and probability(fits[pair := max(fits, key=fits.__getitem__)]) >= least:
            del fits[pair]
            if self.may_join(*pair, automatically=True):
                joined = pair[0] + pair[1]
                groups = [group for group in groups if group not in pair]
                fits = {each: fit for each, fit in fits.items() if each[0] not in pair and each[1] not in pair}
                for group in groups:
                    first, second = (links.get((group, part)) or links[part, group] for part in pair)
                    links[group, joined] = link = first.joined(second)
                    fits[group, joined] = self._fit(group, joined, link)
                groups.append(joined)
        return groups

    def fit(self, left: Group, right: Group) -> float:
        """The log-odds that they are one product."""
        return self._fit(left, right, self._link(left, right))

    def _fit(self, left: Group, right: Group, link: Link) -> float:
        contest = self.judge.contest
        log_odds = contest.between_groups(link.best, link.total / link.pairs)
        if shops := left.shops & right.shops:
            log_odds += contest.relisted if shops <= link.relisting else contest.same_shop
        return log_odds

    def _link(self, left: Group, right: Group) -> Link:
        best, total, relisting = -math.inf, 0.0, _NO_SHOPS
        for own in left.members:
            for other in right.members:
                candidate = self.scores(own, other)
                log_odds = candidate.log_odds + STAYING * self._together(own, other)
                best, total = log_odds if log_odds > best else best, total + log_odds
                if own.offer.shop == other.offer.shop and is_relisting(own, candidate):
                    relisting |= {own.offer.shop}
        return Link(best, total, len(left.members) * len(right.members), relisting)

    def may_join(self, left: Group, right: Group, automatically: bool) -> bool:
        """Each is checked against the other as a whole. Offers that share a product have passed already."""
        if left.apart_from & right.judged:
            return False
        across = [(own, other) for own in left.members for other in right.members if not self._together(own, other)]
        if not across:
            return True
        careful = automatically and self.judge.policy.review_at is not None
        theirs = right.summaries()
        if any(self.judge.clash(own, other) for own in left.summaries() for other in theirs):
            return False
        member, other = max(across, key=lambda pair: self.scores(*pair).log_odds)
        closest = self.scores(member, other)
        for product in theirs:
            contender = Contender(product, [closest], closest, closest.log_odds)
            self.judge.examine(member, contender)
            if (
                contender.conflicts
                or (automatically and contender.other_option)
                or (careful and (in_doubt(member, contender) or self._priced_apart(left, product)))
            ):
                return False
        return True

    def _together(self, own: StoredOffer, other: StoredOffer) -> bool:
        return own.product_id == other.product_id and not self.afresh

    def _priced_apart(self, group: Group, product: ProductSummary) -> bool:
        checks = (self.judge.check_price(member.offer, product.quotes.values()) for member in group.members)
        return any(check.status == "outlier" for check in checks)
