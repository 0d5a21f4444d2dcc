"""Offers that do not belong in their product."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from offermatch.services.clustering.clusters import cluster
from offermatch.services.clustering.graph import CONFLICT, Constraints
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import probability
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.policy import Policy
from offermatch.services.deciding.reasons import LONGEST_QUOTE, price_warning
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer
from offermatch.services.review.surveying import Survey

LENIENT = Policy(0.25)  # what this still parts from its product is worth a question
AGREEING = 2.0  # log-odds, as is the next
TELLING_EMBEDDING = 1.0
ODD = 0.1  # the chance that an offer is misplaced, where only one sign speaks for it


class Finding(NamedTuple):
    left: StoredOffer
    right: StoredOffer
    probability: float  # that they are the same
    reasons: list[str]
    weak: bool = False


@dataclass
class MisplacedOffers:
    survey: Survey
    judge: Judge

    def among(self, product_ids: Sequence[str], offers: OfferGraph, nodes: dict[str, int]) -> Iterator[Finding]:
        """These products are formed again from fresh scores. An offer that parts from most of its own is misplaced."""
        survey = self.survey
        rivals = (survey.members[each] for each in sorted(survey.members.keys() - set(product_ids)))
        whole = [(nodes[first.key], nodes[each.key]) for first, *rest in rivals for each in rest]
        clusters = cluster(offers.graph, self.judge.links, LENIENT, Constraints(contracted=whole))
        links, groups = clusters.links.by_groups(), dict(zip(nodes, clusters.groups.tolist(), strict=True))
        for members in map(survey.members.__getitem__, product_ids):
            sizes = Counter(groups[each.key] for each in members)
            references = [groups[each.key] for each in members if each.offer.shop == REFERENCE_SHOP]
            main = max(references or sizes, key=sizes.__getitem__)
            for own in [each for each in members if each.offer.shop != REFERENCE_SHOP]:
                if not (mates := [each for each in survey.mates(own) if groups[each.key] == main]):
                    continue
                typical = sorted(mates, key=lambda each: survey(own, each).log_odds)[(len(mates) - 1) // 2]
                signs = list(self._signs(own, mates))
                if groups[own.key] != main:
                    link = links.get(frozenset((groups[own.key], main)))
                    log_odds, flags = link or (self.judge.alone(survey.fit(own, mates)), 0)
                    chance = 0.0 if flags & CONFLICT else probability(log_odds)
                    twice = [each for each in mates if each.offer.shop == own.offer.shop]
                    yield Finding(own, (twice or [typical])[0], chance, [*signs, *self._grounds(own, mates, chance)])
                elif signs:
                    yield Finding(own, typical, 1 - ODD, signs, weak=True)

    def _signs(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> Iterator[str]:
        """Each is worth a question by itself."""
        quotes = self.survey.products[own.product_id].quotes
        price = self.judge.check_price(own.offer, (each for key, each in quotes.items() if key != own.key))
        if price.status == "outlier":
            yield price_warning(own.offer, price)
        rules, signs = self.judge.rules.of(own.offer.category), []
        for name, values in own.extraction.attributes.items():
            stated = [each.extraction.attributes[name] for each in mates if name in each.extraction.attributes]
            separates = len(stated) > 1 and rules.get(name) == "separates"
            if separates and all(self.judge.contrast.conflict(name, values, each) for each in stated):
                signs.append(f"its {name} is {' + '.join(values)}, where the others say {' + '.join(stated[0])}")
        if all(self.survey(own, each).embedding <= -TELLING_EMBEDDING for each in mates):
            signs.append("its picture seems to show something else")
        # Where the others disagree too, the titles are just hard to read.
        if signs and all(self.survey(*pair).log_odds > AGREEING for pair in combinations(mates, 2)):
            yield from signs

    def _grounds(self, own: StoredOffer, mates: Sequence[StoredOffer], chance: float) -> Iterator[str]:
        survey = self.survey
        yield f"it is {min(chance, 0.99):.0%} likely the same as the others"
        if any(each.offer.shop == own.offer.shop for each in mates):
            yield "its shop has another offer in this product"
        fits = {each: survey.fit(own, survey.sample(each)) for each in survey.rivals[own.key]}
        if fits and fits[rival := max(fits, key=fits.__getitem__)] > max(survey.fit(own, mates), 0):
            yield f'it fits "{survey.products[rival].canonical.title[:LONGEST_QUOTE]}" better'
