"""Given how every pair of some offers scores, which of them are one product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from offermatch.services.deciding import membership
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Contender, Judge, in_doubt, is_relisting
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary
from offermatch.services.scoring.scorer import Candidate

Scores = Callable[[StoredOffer, StoredOffer], Candidate]  # the second, as a candidate for the first

STAYING = 0.5  # log-odds for two offers that share a product now, so that a toss-up moves nothing


@dataclass(eq=False)
class Group:
    """Offers that go together. For a product that is too large to take apart, `members` is a sample."""

    members: list[StoredOffer]
    whole: list[ProductSummary] = field(default_factory=list)
    apart_from: set[str] = field(default_factory=set)  # keys of offers that a verdict keeps out
    judged: set[str] = field(default_factory=set)  # keys of its own that have verdicts

    def shops(self) -> set[str]:
        return {member.offer.shop for member in self.members}.union(*(product.shops for product in self.whole))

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


@dataclass
class Link:
    """How two groups fit, and their closest pair."""

    log_odds: float
    member: StoredOffer
    closest: Candidate


@dataclass
class Regrouper:
    judge: Judge
    scores: Scores
    afresh: bool = False  # sharing a product now counts for nothing, since a verdict brought it about

    def regroup(self, groups: Sequence[Group]) -> list[Group]:
        """Joins the two that fit best, again and again, so that the order of arrival no longer matters."""
        groups = list(groups)
        links = {pair: self.link(*pair) for pair in combinations(groups, 2)}
        while links:
            pair = max(links, key=lambda each: links[each].log_odds)
            link = links.pop(pair)
            if probability(link.log_odds) < self.judge.policy.match_at:
                break
            if self.may_join(*pair, link, automatically=True):
                joined = pair[0] + pair[1]
                groups = [group for group in groups if group not in pair]
                links = {each: kept for each, kept in links.items() if each[0] not in pair and each[1] not in pair}
                links |= {(group, joined): self.link(group, joined) for group in groups}
                groups.append(joined)
        return groups

    def link(self, left: Group, right: Group) -> Link:
        scored = [(own, other, self.scores(own, other)) for own in left.members for other in right.members]
        values = [each.log_odds + STAYING * self._together(own, other) for own, other, each in scored]
        best, contest = max(values), self.judge.contest
        log_odds = contest.between_groups(best, sum(values) / len(values))
        if shops := left.shops() & right.shops():
            relisting = {own.offer.shop for own, _, each in scored if is_relisting(own, each)}
            log_odds += contest.relisted if shops <= relisting else contest.same_shop
        member, _, closest = scored[values.index(best)]
        return Link(log_odds, member, closest)

    def may_join(self, left: Group, right: Group, link: Link, automatically: bool) -> bool:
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
            contender = Contender(product, [closest], closest, link.log_odds)
            self.judge.examine(member, contender)
            if contender.conflicts or (careful and (in_doubt(member, contender) or self._priced_apart(left, product))):
                return False
        return True

    def _together(self, own: StoredOffer, other: StoredOffer) -> bool:
        return own.product_id == other.product_id and not self.afresh

    def _priced_apart(self, group: Group, product: ProductSummary) -> bool:
        checks = (self.judge.check_price(member.offer, product.quotes.values()) for member in group.members)
        return any(check.status == "outlier" for check in checks)
