"""How likely a product is the offer's, given all its members and its rivals."""

import math
from typing import NamedTuple

from msgspec import Struct

CLOSEST_SHARE = 0.2  # between two groups, the closest pair speaks for this much and the mean for the rest
RIVAL_REACH = 2.0  # log-odds within which a rival starts to count


class Standing(NamedTuple):
    """A product's position in the contest for one offer. Pair scores are log-odds."""

    best: float  # of its members' scores
    mean: float  # of those that are plausible
    support: float = 0.0  # the logarithm of how many those are
    dissent: float = 0.0  # the share of its representatives that are not plausible
    rival: float = 0.0  # how well the best other product fits
    close_rival: float = 0.0  # and how near it comes
    shop_rival: float = 0.0  # how near a product comes that already holds an offer of this shop
    same_shop: float = 0.0  # 1 if this one does
    relisted: float = 0.0  # 1 instead, if that offer has the same words or barcode
    bias: float = 1.0


class Contest(Struct, frozen=True, forbid_unknown_fields=True):
    """The weight of each field of a standing."""

    best: float = 0.8
    mean: float = 0.2
    support: float = 0.0
    dissent: float = 0.0
    rival: float = 0.0
    close_rival: float = 0.0
    shop_rival: float = 0.0
    same_shop: float = -4.0
    relisted: float = 0.0
    bias: float = 0.0

    def between_groups(self, best: float, mean: float) -> float:
        """From the scores of all pairs across. For two single offers it equals the contest's own answer."""
        return (self.best + self.mean) * (CLOSEST_SHARE * best + (1 - CLOSEST_SHARE) * mean) + self.bias

    def between_offers(self, log_odds: float) -> float:
        """From the score of two offers with no product and no rival."""
        return self.between_groups(log_odds, log_odds)

    def same_shop_given(self, relisted_share: float) -> float:
        """A shop seldom lists one product twice, unless the catalog shows that its shops do."""
        return min(0.0, math.log(math.exp(self.same_shop) + relisted_share))


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds)) if log_odds > -700 else 0.0


def softplus(log_odds: float) -> float:
    return math.log1p(math.exp(log_odds)) if log_odds < 30 else log_odds
