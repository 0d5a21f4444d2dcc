"""Offers that do not belong in their product."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, takewhile
from operator import mul
from typing import NamedTuple

from offermatch.services.deciding.contenders import is_relisting
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.reasons import LONGEST_QUOTE, price_warning
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer, unpack_vectors
from offermatch.services.review.surveying import Survey

NO_RIVAL = -6.0
MOST_WORSE = 4.0
HOPELESS_MATE = -2.0
FLAGGED, SUREST = 0.38, 0.99  # the chance that the two offers of a finding differ
AGREEING, UNRELATED, UNRELATED_COSINE = 2.0, -3.5, 0.15
TELLING_EMBEDDING = 1.0  # log-odds
ODD = 0.1  # the chance given to a stray that only one sign speaks for


class Misfit(NamedTuple):
    """What speaks for an offer being a stray. Fits are log-odds."""

    fit: float  # with the other members
    worst_fit: float  # by how much even the worst of them is better than hopeless
    only_fit: float  # the fit again if there is just one other, since either may be the stray
    rival: float  # its fit with the best other product
    nearer: float  # in cosine, how much nearer a third product is: a mistake seldom passes over a likelier one
    shop_twice: float  # what the contest takes off for its shop's other offer in the product, if there is one
    twice_gap: float  # times how much better it fits the rival
    twice_worse: float  # and times how much more that holds for it than for the shop's other offer
    bias: float = 1.0


# Log-odds for each, from `benchmarks/reviewing.py DATA weights`.
WEIGHTS = Misfit(-1.06, 0.37, 0.28, 0.49, -6.84, 0.93, -0.11, 0.17, -3.84)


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

    def of(self, product_id: str) -> Iterator[Finding]:
        """The likeliest first. Each is left out when the rest are judged, so that it casts no doubt on them."""
        members, out = self.survey.members[product_id], set[str]()
        suspects = [each for each in members if each.offer.shop != REFERENCE_SHOP and len(members) > 1]
        chances = {each.key: self._chance(each, self.survey.mates(each)) for each in suspects}
        likeliest = sorted(suspects, key=lambda each: -chances[each.key])
        # Twice if any was found, since one stray can hide another.
        for own in chain(likeliest, takewhile(lambda _: out, likeliest)):
            if own.key in out or not (mates := [each for each in self.survey.mates(own) if each.key not in out]):
                continue
            chance = min(chances[own.key], self._chance(own, mates)) if out else chances[own.key]
            typical = sorted(mates, key=lambda each: self.survey(own, each).log_odds)[(len(mates) - 1) // 2]
            other = next(iter(self._of_its_shop(own, mates)), typical)
            # The two differ if either is the stray, and often it cannot be told which.
            either = min(chance + min(chances.get(other.key, 0), chance), SUREST)
            signs = list(self._signs(own, mates))
            if either > FLAGGED:
                out.add(own.key)
                yield Finding(own, other, 1 - either, [*signs, *self._grounds(own, mates)])
            elif signs:
                out.add(own.key)
                yield Finding(own, typical, 1 - max(ODD, chance), signs, weak=True)

    def misfit(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> Misfit:
        survey = self.survey
        fit, (rival_fit, rival) = survey.fit(own, mates), self._rival(own)
        worst = max(min(survey(own, each).log_odds for each in mates) - HOPELESS_MATE, 0)
        thirds = [each for each in survey.outsiders[own.key] if each.product_id != rival]
        nearer = max(_cosine(own, thirds) - _cosine(own, mates), 0) if thirds else 0
        twice = worse = 0.0
        if of_its_shop := self._of_its_shop(own, mates):
            gap = max(self._rival(each)[0] - survey.fit(each, survey.mates(each)) for each in of_its_shop)
            twice, worse = -self.judge.contest.same_shop, min(max(rival_fit - fit - gap, -MOST_WORSE), MOST_WORSE)
        only = fit if len(mates) == 1 else 0
        return Misfit(fit, worst, only, rival_fit, nearer, twice, twice * (rival_fit - fit), twice * worse)

    def _chance(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> float:
        return probability(sum(map(mul, WEIGHTS, self.misfit(own, mates))))

    def _of_its_shop(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> list[StoredOffer]:
        same_shop = (each for each in mates if each.offer.shop == own.offer.shop)
        return [each for each in same_shop if not is_relisting(own, self.survey(own, each))]

    def _rival(self, own: StoredOffer) -> tuple[float, str]:
        """How well it fits the best other product."""
        fits = [(NO_RIVAL, "")]
        for each in self.survey.rivals[own.key]:
            taken = own.offer.shop in self.survey.products[each].shops
            fits.append((self.survey.fit(own, self.survey.sample(each)) + taken * self.judge.contest.same_shop, each))
        return max(fits)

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
        if self.survey.fit(own, mates) < UNRELATED and _cosine(own, mates) < UNRELATED_COSINE:
            signs.append("its title has nothing in common with the others")
        if all(self.survey(own, each).embedding <= -TELLING_EMBEDDING for each in mates):
            signs.append("its picture seems to show something else")
        # Where the others disagree too, the titles are just hard to read.
        if signs and all(self.survey(*pair).log_odds > AGREEING for pair in combinations(mates, 2)):
            yield from signs

    def _grounds(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> Iterator[str]:
        fit, (rival_fit, rival) = self.survey.fit(own, mates), self._rival(own)
        likelihood = probability(self.judge.contest.between_offers(fit))
        yield f"it is {min(likelihood, 0.99):.0%} likely the same as the others"
        if self._of_its_shop(own, mates):
            yield "its shop has another offer in this product"
        if rival and rival_fit > max(fit, 0):
            yield f'it fits "{self.survey.products[rival].canonical.title[:LONGEST_QUOTE]}" better'


def _cosine(own: StoredOffer, others: Sequence[StoredOffer]) -> float:
    vectors = unpack_vectors([each.vector for each in (own, *others)])
    return float((vectors[1:] @ vectors[0]).max())
