"""Products that are one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.regrouping import Group, Regrouper
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.review.strays import TELLING_LOOK, Finding
from offermatch.services.review.surveying import Survey

LIKELY = 0.9
_SHARED = {"same_gtin": "they share a barcode", "same_picture": "they share a picture"}


@dataclass
class Twins:
    judge: Judge
    _seen: set[frozenset[str]] = field(default_factory=set)  # pairs of products, which either may bring up

    def among(
        self, survey: Survey, product_ids: Sequence[str], strays: Collection[str], verdicts: Verdicts
    ) -> Iterator[Finding]:
        """Judged on both products as wholes, so that one stray does not tie them."""
        cases = []
        for one, other in self._suspects(survey, product_ids, strays):
            sides = [[each for each in survey.sample(side) if each.key not in strays] for side in (one, other)]
            if all(sides):
                cases.append(sides)
        survey.score_all(pair for ours, theirs in cases for pair in product(ours, theirs))
        regrouper = Regrouper(self.judge, survey)
        for sides in cases:
            wholes = [survey.products[side[0].product_id] for side in sides]
            left, right = (Group(side, [whole], judged=whole.judged) for side, whole in zip(sides, wholes, strict=True))
            likelihood = probability(regrouper.fit(left, right))
            left.apart_from = verdicts.apart_from(left.judged) if likelihood >= LIKELY and right.judged else set()
            if likelihood >= LIKELY and regrouper.may_join(left, right, automatically=False):
                own, other_offer = max(product(*sides), key=lambda pair: survey(*pair).log_odds)
                reasons = [f"their two products are {min(likelihood, 0.99):.0%} likely one"]
                reasons += [_SHARED[each] for each in survey(own, other_offer).evidence if each in _SHARED]
                if survey(own, other_offer).look >= TELLING_LOOK:
                    reasons.append("their pictures seem to show the same thing")
                yield Finding(own, other_offer, likelihood, reasons)

    def _suspects(
        self, survey: Survey, product_ids: Sequence[str], strays: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        """Not those that a review asks about already."""
        reviews = survey.catalog.reviews([each.review_id for each in survey.products.values() if each.review_id])
        asked = {
            frozenset((each.product_id, reviews[each.review_id].other_product_id))
            for each in survey.products.values()
            if each.review_id in reviews and each.review_id
        }
        for own in (each for one in product_ids for each in survey.sample(one) if each.key not in strays):
            for rival in survey.rivals[own.key]:
                pair, fit = frozenset((own.product_id, rival)), survey.fit(own, survey.sample(rival))
                likely = probability(self.judge.contest.between_offers(fit)) >= LIKELY
                if likely and pair not in self._seen and pair not in asked:
                    self._seen.add(pair)
                    yield own.product_id, rival
