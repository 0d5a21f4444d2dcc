"""Offers that do not belong in their product."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from offermatch.services.deciding.contenders import is_relisting
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.reasons import LONGEST_QUOTE, price_warning
from offermatch.services.domain.offers import DATASHEETS, StoredOffer, unpack_vectors
from offermatch.services.review.surveying import Survey

# A logistic model of being a stray, fitted to true products with some offers moved to their nearest neighbour.
OWN_FIT, RIVAL_FIT, COSINE, BIAS = -0.95, 0.48, 1.94, -4.95
SHOP_TWICE = 1.15  # times what the contest takes off for a shop's second offer
WORSE_OF_SHOP, MOST_WORSE = 0.49, 4.0  # for fitting worse than that shop's other offer
NO_RIVAL = -6.0
FLAGGED = -0.6  # log-odds: about one in three
AGREEING, UNRELATED, UNRELATED_COSINE = 2.0, -4.5, 0.15
TELLING_LOOK = 1.0  # log-odds
ODD = 0.1  # the chance given to a stray that only one sign speaks for


class Finding(NamedTuple):
    left: StoredOffer
    right: StoredOffer
    probability: float  # that they are the same
    reasons: list[str]
    weak: bool = False


@dataclass
class Strays:
    survey: Survey
    judge: Judge

    def of(self, product_id: str) -> Iterator[Finding]:
        """The likeliest first. Each is left out when the rest are judged, so that it casts no doubt on them."""
        members, out = self.survey.members[product_id], set[str]()
        suspects = [each for each in members if each.offer.shop != DATASHEETS and len(members) > 1]
        first = {each.key: self._log_odds(each, self.survey.mates(each)) for each in suspects}
        for own in sorted(suspects, key=lambda each: -first[each.key]):
            if not (mates := [each for each in self.survey.mates(own) if each.key not in out]):
                continue
            log_odds = self._log_odds(own, mates) if out and first[own.key] > FLAGGED else first[own.key]
            signs = list(self._signs(own, mates))
            if log_odds > FLAGGED or signs:
                out.add(own.key)
                typical = sorted(mates, key=lambda each: self.survey(own, each).log_odds)[(len(mates) - 1) // 2]
                if log_odds > FLAGGED:
                    other = next(iter(self._of_its_shop(own, mates)), typical)
                    yield Finding(own, other, 1 - probability(log_odds), [*signs, *self._grounds(own, mates)])
                else:
                    yield Finding(own, typical, 1 - max(ODD, probability(log_odds)), signs, weak=True)

    def _log_odds(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> float:
        fit, rival = self.survey.fit(own, mates), self._rival(own)[0]
        log_odds = OWN_FIT * fit + RIVAL_FIT * rival + COSINE * _cosine(own, mates) + BIAS
        if twice := self._of_its_shop(own, mates):
            gaps = (self._rival(each)[0] - self.survey.fit(each, self.survey.mates(each)) for each in twice)
            worse = min(max(rival - fit - max(gaps), -MOST_WORSE), MOST_WORSE)
            log_odds += WORSE_OF_SHOP * worse - SHOP_TWICE * self.judge.contest.same_shop
        return log_odds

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
        for name, values in own.reading.attributes.items():
            stated = [each.reading.attributes[name] for each in mates if name in each.reading.attributes]
            separates = len(stated) > 1 and rules.get(name) == "separates"
            if separates and all(self.judge.contrast.conflict(name, values, each) for each in stated):
                signs.append(f"its {name} is {' + '.join(values)}, where the others say {' + '.join(stated[0])}")
        if self.survey.fit(own, mates) < UNRELATED and _cosine(own, mates) < UNRELATED_COSINE:
            signs.append("its title has nothing in common with the others")
        if all(self.survey(own, each).look <= -TELLING_LOOK for each in mates):
            signs.append("its picture seems to show something else")
        # Where the others disagree too, the titles are just hard to read.
        if signs and all(self.survey(*pair).log_odds > AGREEING for pair in combinations(mates, 2)):
            yield from signs

    def _grounds(self, own: StoredOffer, mates: Sequence[StoredOffer]) -> Iterator[str]:
        fit, (rival_fit, rival) = self.survey.fit(own, mates), self._rival(own)
        likelihood = probability(self.judge.contest.between_offers(fit))
        yield f"by title, attributes and pictures, it is {min(likelihood, 0.99):.0%} likely the same as the others"
        if self._of_its_shop(own, mates):
            yield "its shop has another offer in this product"
        if rival and rival_fit > max(fit, 0):
            yield f'it fits "{self.survey.products[rival].headline.title[:LONGEST_QUOTE]}" better'


def _cosine(own: StoredOffer, mates: Sequence[StoredOffer]) -> float:
    vectors = unpack_vectors([each.vector for each in (own, *mates)])
    return float((vectors[1:] @ vectors[0]).max())
