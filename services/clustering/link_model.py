"""How likely two groups of offers are one product."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from offermatch.services.clustering.graph import Floats

# Each link feature, with +1 if it may only speak for a link and -1 if only against. With these directions, no
# probability rises when an edge between the two groups falls. "low" and "high" are of the two groups.
FEATURES = {
    # Of the edges between the two.
    "best": 1,
    "mean": 1,
    "worst": 1,
    "odds": 1,  # of the mean probability
    "coverage": 1,  # the share of all pairs that have a good edge
    "unscored": 0,  # and of those that have none at all
    "price_outliers": -1,
    "low_size": 0,
    "high_size": 0,
    "same_shop": -1,  # a shop has an offer in each
    "same_shops": -1,
    # Of the edges to other offers: how near the best comes to this link's, and the best from a shop of the other group.
    "low_rival": -1,
    "high_rival": -1,
    "low_shop_rival": -1,
    "high_shop_rival": -1,
    "low_lone_neighbour": 0,  # the likeliest one that the other group lacks
    "high_lone_neighbour": 0,
    "low_neighbours": 0,
    "high_neighbours": 0,
    "common_neighbours": 0,
    "best_common_neighbour": 0,
    "sibling": 0,  # the likeliest neighbour from a group's own shop
    "shop_variety": 0,  # among the neighbours. Where no shop has two, a lack of rivals from one's shop says nothing
    "disputed_rival": -1,  # how near one comes that the other group does not fit
}


class Layers(NamedTuple):
    direct: Floats
    bias: float
    hidden: Floats  # a row for each unit
    hidden_biases: Floats
    outputs: Floats


class LinkModel(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A weight for each link feature, and beside them a layer of tanh units. A feature that is left out weighs 0."""

    weights: dict[str, float] = field(default_factory=lambda: {"best": 0.2, "mean": 0.8, "same_shop": -5.0})
    bias: float = 0.0
    hidden: dict[str, list[float]] = {}  # each feature's weight in each unit
    hidden_biases: list[float] = []
    outputs: list[float] = []

    def __post_init__(self) -> None:
        if unknown := {*self.weights, *self.hidden} - FEATURES.keys():
            raise ValueError(f"there is no link feature {min(unknown)}")
        if any(len(each) != len(self.outputs) for each in (self.hidden_biases, *self.hidden.values())):
            raise ValueError("the link model's lists differ in length")

    @cached_property
    def layers(self) -> Layers:
        hidden = np.array([self.hidden.get(name, [0.0] * len(self.outputs)) for name in FEATURES], float)
        direct = np.array([self.weights.get(name, 0.0) for name in FEATURES], float)
        return Layers(direct, float(self.bias), hidden.T.copy(), np.array(self.hidden_biases), np.array(self.outputs))


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds)) if log_odds > -700 else 0.0


def log_odds_of(chance: float) -> float:
    return math.inf if chance >= 1 else math.log(max(chance, 1e-12) / (1 - chance))
