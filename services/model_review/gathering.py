"""The queue becomes a model's questions: each doubted offer with the products that the clustering weighed for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.deciding.precedence import objection_to_model
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.model_review.doubts import Doubt, Finding, looking_around, open_links
from offermatch.services.model_review.prompt import asking_side, side
from offermatch.services.model_review.questions import MOST_CANDIDATES, Named, Question
from offermatch.services.review.asking import closest, gist

LEAST_LINK = -4.0  # log-odds below which a product is not worth its tokens
OTHER_TITLES = 2  # of each product


class _Subject(NamedTuple):
    offer: StoredOffer
    other_product_id: str  # its own, for an offer that may not belong there


@dataclass
class Gatherer:
    catalog: Catalog
    judge: Judge
    model: str
    unrecorded: set[frozenset[str]] = field(default_factory=set)  # pairs of products, in questions already gathered

    def questions(self, doubts: Sequence[Doubt]) -> list[Question]:
        """Of those that are still open, that the model has not been asked about, and that it may settle."""
        questions, covered = looking_around(self.catalog, self.judge, partial(self._gather, doubts))
        self.unrecorded |= covered
        return questions

    def _gather(self, doubts: Sequence[Doubt], around: Neighbourhood) -> tuple[list[Question], set[frozenset[str]]]:
        if not (subjects := list(self._subjects(around, doubts))):
            return [], set()
        unit, rivals, asked, questions = around.unit, _rivals(around), self._asked(around), []
        for offer, other_id in subjects:
            own_id, stray = offer.product_id, offer.product_id == other_id
            candidates: list[list[StoredOffer]] = []
            for product_id in [other_id] if stray else dict.fromkeys([other_id, *rivals[own_id]]):
                members = _without(unit.members(product_id), offer)
                topic = frozenset([offer.key] if stray else [own_id, product_id])
                if members and topic not in asked and topic not in self.unrecorded:
                    nearest = closest([offer], members)[1]
                    if not objection_to_model(around, offer, nearest, same=True):
                        candidates.append([nearest, *_without(members, nearest)])
                        asked.add(topic)
                if len(candidates) in (0, MOST_CANDIDATES):  # without its first, the doubt is no question
                    break
            if candidates:
                own = [offer] if stray else [offer, *_without(unit.members(own_id), offer)]
                questions.append(self._question(own, candidates))
        return questions, asked

    def _subjects(self, around: Neighbourhood, doubts: Sequence[Doubt]) -> Iterator[_Subject]:
        unit, findings = around.unit, [each for each in doubts if isinstance(each, Finding)]
        reviews = self.catalog.reviews([each for each in doubts if isinstance(each, str)])
        others = self.catalog.representatives_of({each.other_product_id for each in reviews.values()})
        around.include([*others, *(each.right_key for each in findings)])
        around.touch([*(each.key for each in reviews.values()), *(each.left_key for each in findings)])
        around.touch([each.key for key in around.touched for each in unit.members(unit.offers[key].product_id)])
        for doubt in doubts:
            if isinstance(doubt, Finding):
                left, right = unit.offers.get(doubt.left_key), unit.offers.get(doubt.right_key)
                live = left and right and (left.product_id == right.product_id) == doubt.stray
                if left and right and live and right.key not in unit.verdicts.on(left.key):
                    yield _Subject(left, right.product_id)
            elif (review := reviews.get(doubt)) and (offer := unit.offers.get(review.key)):
                yield _Subject(offer, review.other_product_id)

    def _asked(self, around: Neighbourhood) -> set[frozenset[str]]:
        """Pairs of products, and by itself each offer that was asked about its own product."""
        offers, asked = around.unit.offers, set[frozenset[str]]()
        for pair, _ in AnswerLog(self.catalog).about(around.offers.keys()):
            left, right = offers[pair.left_key], offers.get(pair.right_key)
            if pair.model == self.model and right and gist(left, right) == pair.gist:
                products = frozenset((left.product_id, right.product_id))
                asked.add(products if len(products) > 1 else frozenset([left.key]))
        return asked

    def _question(self, own: Sequence[StoredOffer], candidates: Sequence[Sequence[StoredOffer]]) -> Question:
        shops = {each.offer.shop for each in own} - {REFERENCE_SHOP}
        sides = [
            side(members[0], _reworded(members))
            | ({"same_shop_as_offer": True} if any(each.offer.shop in shops for each in members) else {})
            for members in candidates
        ]
        named = [Named(own[0].key, members[0].key, gist(own[0], members[0])) for members in candidates]
        return Question.of(self.model, asking_side(own[0], self.judge.rules, _reworded(own)), sides, named)


def _rivals(around: Neighbourhood) -> dict[str, list[str]]:
    """For each product, the others that it is linked to, the likeliest first."""
    rivals = defaultdict(list)
    for link in open_links(around, LEAST_LINK):
        one, other = (around.unit.offers[key].product_id for key in (link.junior, link.senior))
        if one != other:
            rivals[one].append(other)
            rivals[other].append(one)
    return rivals


def _without(members: Sequence[StoredOffer], one: StoredOffer) -> list[StoredOffer]:
    return sorted((each for each in members if each.key != one.key), key=lambda each: each.key)


def _reworded(members: Sequence[StoredOffer]) -> list[StoredOffer]:
    """A few that read differently from the first."""
    worded = {each.extraction.text: each for each in members[1:] if each.extraction.text != members[0].extraction.text}
    return [*worded.values()][:OTHER_TITLES]
