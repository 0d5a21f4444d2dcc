"""Products that are one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from offermatch.services.clustering.clusters import APART, cluster
from offermatch.services.clustering.graph import Constraints
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import probability
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer
from offermatch.services.review.misplaced_offers import TELLING_EMBEDDING, Finding
from offermatch.services.review.surveying import ALIKE, Survey
from offermatch.services.scoring.scorer import Candidate

Sides = Sequence[Sequence[StoredOffer]]  # of two products

LIKELY = 0.9
BY_PICTURE_ALONE = 0.5  # the chance given to such duplicates
_SHARED = {
    "same_gtin": "they share a barcode",
    "same_picture": "they share a picture",
    "similar_picture": "their pictures are nearly the same",
}


@dataclass
class DuplicateProducts:
    judge: Judge
    _seen: set[frozenset[str]] = field(default_factory=set)  # pairs of products, which either may bring up

    def among(
        self, survey: Survey, product_ids: Sequence[str], misplaced: Collection[str], verdicts: Verdicts
    ) -> Iterator[Finding]:
        """Judged on both products as wholes and without their misplaced offers, so that one does not tie them."""
        samples = {each: [one for one in survey.sample(each) if one.key not in misplaced] for each in survey.members}
        cases = [pair for pair in self._suspects(survey, product_ids, misplaced) if all(map(samples.get, pair))]
        survey.score_all(pair for one, other in cases for pair in product(samples[one], samples[other]))
        offers, nodes = survey.graph(self.judge)
        members = ([nodes[each.key] for each in own if each.key not in misplaced] for own in survey.members.values())
        whole = Constraints(contracted=[(own[0], node) for own in members for node in own[1:]])
        ends = np.array([[nodes[samples[each][0].key] for each in pair] for pair in cases], np.int64).reshape(-1, 2)
        links = cluster(offers.graph, self.judge.links, APART, whole).links.between(*ends.T)
        for pair, log_odds in zip(cases, links.log_odds.tolist(), strict=True):
            sides, (left, right) = [samples[each] for each in pair], (survey.products[each] for each in pair)
            finding = _by_all_evidence(survey, sides, probability(log_odds))
            finding = finding or (
                None if left.shops.keys() & right.shops.keys() - {REFERENCE_SHOP} else _by_picture(survey, sides)
            )
            if finding and not (
                any(self.judge.clashes(left, right)) or verdicts.apart_from(left.judged) & right.judged
            ):
                yield finding

    def _suspects(
        self, survey: Survey, product_ids: Sequence[str], misplaced: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        """Not those that a review asks about already."""
        reviews = survey.catalog.reviews([each.review_id for each in survey.products.values() if each.review_id])
        asked = {
            frozenset((each.product_id, reviews[each.review_id].other_product_id))
            for each in survey.products.values()
            if each.review_id in reviews and each.review_id
        }
        for own in (each for one in product_ids for each in survey.sample(one) if each.key not in misplaced):
            others = [each for each in survey.rivals[own.key] if survey.fit(own, survey.sample(each)) > 0]
            if (lookalike := survey.lookalikes[own.key]) and lookalike.product_id in survey.members:
                others.append(lookalike.product_id)
            for other in others:
                if (pair := frozenset((own.product_id, other))) not in self._seen and pair not in asked:
                    self._seen.add(pair)
                    yield own.product_id, other


def _by_all_evidence(survey: Survey, sides: Sides, likelihood: float) -> Finding | None:
    if likelihood < LIKELY:
        return None
    own, other = max(product(*sides), key=lambda pair: survey(*pair).log_odds)
    reasons = [f"their two products are {min(likelihood, 0.99):.0%} likely one", *_shared(survey(own, other))]
    return Finding(own, other, likelihood, reasons)


def _by_picture(survey: Survey, sides: Sides) -> Finding | None:
    """Their titles are no help, so a person must look. One pair of pictures may not outvote the rest."""
    pairs = list(product(*sides))
    likenesses = [survey.likeness(*pair) for pair in pairs]
    if max(likenesses) < ALIKE or sum(likenesses) < 0:
        return None
    own, other = pairs[likenesses.index(max(likenesses))]
    reasons = [*_shared(survey(own, other)), "their titles alone do not show that they are one"]
    return Finding(own, other, BY_PICTURE_ALONE, reasons, weak=True)


def _shared(scored: Candidate) -> Iterator[str]:
    yield from (_SHARED[each] for each in scored.evidence if each in _SHARED)
    if scored.embedding >= TELLING_EMBEDDING:
        yield "their pictures seem to show the same thing"
