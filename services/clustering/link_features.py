"""What the link model reads of two groups: their edges, their shops, their rivals and their common neighbours.

Only the first `LARGE` members of a group are looked at. Side 0 is the junior, and side 1 the senior.
"""

import math
from typing import NamedTuple

import numpy as np

from offermatch.services.clustering.graph import (
    AMBIGUOUS,
    CONFLICT,
    DOUBT,
    OTHER_GTIN,
    PRICE_OUTLIER,
    RELISTED,
    SAME_GTIN,
    THEIRS,
    WEAK_DOUBT,
    Floats,
    Graph,
)
from offermatch.services.clustering.groups import Groups
from offermatch.services.clustering.link_model import FEATURES, Layers
from offermatch.services.clustering.parameters import LARGE, LOWEST_EDGE, MOST_EDGES, PLAUSIBLE, RIVAL_REACH, TOO_CLOSE
from offermatch.services.loops import step
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.scoring.terms import Indices, Mask

BEST, MEAN, WORST, ODDS, COVERAGE, UNSCORED, OUTLIERS, LOW_SIZE, HIGH_SIZE, SAME_SHOP, SAME_SHOPS = range(11)
LOW_RIVAL = 11  # it starts four pairs of a low and a high feature
COMMON, BEST_COMMON, SIBLING, SHOP_VARIETY, DISPUTED, WIDTH = range(LOW_RIVAL + 8, len(FEATURES) + 1)


class Scratch(NamedTuple):
    """Left clean after each link."""

    penalties: Floats  # for each side and shop; below zero if the side lacks the shop
    fits: Floats  # for each side and other node, the best edge's log-odds, or minus infinity
    neighbours: Indices
    shops_met: Mask
    sides: Floats
    features: Floats


def new_scratch(nodes: int) -> Scratch:
    neighbours = np.empty(2 * LARGE * MOST_EDGES, np.int64)
    penalties, fits = np.full((2, nodes), -1.0), np.full((2, nodes), -np.inf)
    return Scratch(penalties, fits, neighbours, np.zeros(nodes, np.bool_), np.empty((2, 4)), np.empty(WIDTH))


@step
def link_features(graph: Graph, groups: Groups, junior: int, senior: int, scratch: Scratch) -> int:
    """Fills in `scratch.features`, in the order of `FEATURES`, and returns the link's flags."""
    features = scratch.features
    _mark_shops(graph, groups, junior, senior, scratch)
    flags = _edges_across(graph, groups, junior, senior, features)
    met = _find_neighbours(graph, groups, junior, senior, scratch)
    features[SHOP_VARIETY] = _shop_variety(graph, met, scratch)
    flags |= _weigh_neighbours(graph, met, scratch)
    for side in range(2):
        member, left = senior if side else junior, LARGE
        while member >= 0 and left:
            scratch.penalties[side, graph.shops[member]] = -1
            member, left = groups.next[member], left - 1
    return flags


@step
def weigh(layers: Layers, features: Floats) -> float:
    log_odds = layers.bias
    for column in range(WIDTH):
        log_odds += layers.direct[column] * features[column]
    for unit in range(len(layers.outputs)):
        level = layers.hidden_biases[unit]
        for column in range(WIDTH):
            level += layers.hidden[unit, column] * features[column]
        log_odds += layers.outputs[unit] * math.tanh(level)
    # The units saturate, and never saw a link whose best edge is hopeless.
    return float(log_odds + (min(features[BEST] - PLAUSIBLE, 0.0) if len(layers.outputs) else 0.0))


@step
def _mark_shops(graph: Graph, groups: Groups, junior: int, senior: int, scratch: Scratch) -> None:
    penalties, highest, total = scratch.penalties, 0.0, 0.0
    for side in range(2):
        member, left = senior if side else junior, LARGE
        while member >= 0 and left:
            shop = graph.shops[member]
            if side and penalties[1, shop] < 0 <= penalties[0, shop]:
                penalty = min(penalties[0, shop], graph.shop_penalties[member])
                highest, total = max(highest, penalty), total + penalty
            penalties[side, shop] = graph.shop_penalties[member]
            member, left = groups.next[member], left - 1
    scratch.features[SAME_SHOP], scratch.features[SAME_SHOPS] = highest, total


@step
def _edges_across(graph: Graph, groups: Groups, junior: int, senior: int, features: Floats) -> int:
    """From the senior's side only if the junior's sample has none."""
    best, worst, total, likely = LOWEST_EDGE, np.inf, 0.0, 0.0
    edges = outliers = relisted = flags = weak = 0
    for side in range(2):
        member, left = senior if side else junior, 0 if edges else LARGE
        while member >= 0 and left:
            for edge in range(graph.starts[member], graph.starts[member + 1]):
                if groups.leader[graph.others[edge]] == (junior if side else senior):
                    log_odds, marks = graph.log_odds[edge], int(graph.flags[edge])
                    weak = marks & WEAK_DOUBT if log_odds >= best else weak
                    best, worst, total = max(best, log_odds), min(worst, log_odds), total + log_odds
                    likely, edges, flags = likely + graph.chances[edge], edges + 1, flags | marks
                    outliers, relisted = outliers + int(marks & PRICE_OUTLIER > 0), relisted + int(marks & RELISTED > 0)
            member, left = groups.next[member], left - 1

    small, large = min(groups.offers[junior], LARGE), min(groups.offers[senior], LARGE)
    pairs = max(min(small * large, (small + large) * REPRESENTATIVES // 2), edges)
    features[BEST], features[MEAN], features[WORST] = best, total / edges if edges else best, min(worst, best)
    features[ODDS] = math.log((likely + 1e-9) / (max(edges, 1) - likely + 1e-9))
    features[COVERAGE], features[UNSCORED] = likely / pairs, 1 - edges / pairs
    features[OUTLIERS], features[LOW_SIZE], features[HIGH_SIZE] = (
        outliers / max(edges, 1),
        math.log(small),
        math.log(large),
    )
    features[SAME_SHOP] *= relisted < features[SAME_SHOPS]
    features[SAME_SHOPS] = math.log(max(features[SAME_SHOPS] - relisted, 1.0))
    # One odd price among many holds nothing back, and nor do other barcodes beside a shared one.
    waived = WEAK_DOUBT | PRICE_OUTLIER * int(2 * outliers <= edges) | OTHER_GTIN * int(flags & SAME_GTIN > 0)
    return flags & ~(waived | THEIRS) | weak


@step
def _find_neighbours(graph: Graph, groups: Groups, junior: int, senior: int, scratch: Scratch) -> int:
    """Returns how many there are. One that a difference sets apart fits as badly as can be."""
    fits, met = scratch.fits, 0
    for side in range(2):
        member, left = senior if side else junior, LARGE
        while member >= 0 and left:
            for edge in range(graph.starts[member], graph.starts[member + 1]):
                node = graph.others[edge]
                # A neighbourhood has another offer's hopeless edge only if it happens to hold that offer.
                if groups.leader[node] != junior and groups.leader[node] != senior and not graph.flags[edge] & THEIRS:
                    if max(fits[0, node], fits[1, node]) == -np.inf:
                        scratch.neighbours[met] = node
                        met += 1
                    fit = LOWEST_EDGE if graph.flags[edge] & (CONFLICT | DOUBT) else graph.log_odds[edge]
                    fits[side, node] = max(fits[side, node], fit)
            member, left = groups.next[member], left - 1
    return met


@step
def _shop_variety(graph: Graph, met: int, scratch: Scratch) -> float:
    """Near 1 if there are many neighbours and no two share a shop, as on a marketplace. Zero if any do."""
    distinct = 0
    for at in range(met):
        shop = graph.shops[scratch.neighbours[at]]
        distinct += int(not scratch.shops_met[shop] and max(scratch.penalties[0, shop], scratch.penalties[1, shop]) < 0)
        scratch.shops_met[shop] = True
    for at in range(met):
        scratch.shops_met[graph.shops[scratch.neighbours[at]]] = False
    return int(distinct == met) * met / (met + 2)


@step
def _weigh_neighbours(graph: Graph, met: int, scratch: Scratch) -> int:
    penalties, fits, neighbours, _, sides, features = scratch
    for side in range(2):
        sides[side, 0], sides[side, 1], sides[side, 2], sides[side, 3] = -np.inf, -np.inf, 0.0, 0.0
    common, best_common, sibling, disputed = 0.0, 0.0, 0.0, -np.inf
    for at in range(met):
        node = neighbours[at]
        shop, both = graph.shops[node], _chance(min(fits[0, node], fits[1, node]))
        common, best_common = common + both, max(best_common, both)
        for side in range(2):
            fit, other_fit = fits[side, node], fits[1 - side, node]
            if fit > PLAUSIBLE:
                chance, sides[side, 0] = _chance(fit), max(sides[side, 0], fit)
                if penalties[1 - side, shop] > 0:
                    sides[side, 1] = max(sides[side, 1], fit + math.log(penalties[1 - side, shop]))
                sides[side, 2] = max(sides[side, 2], chance * (1 - _chance(other_fit)))
                sides[side, 3] += chance
                sibling = max(sibling, chance * penalties[side, shop])
                if other_fit > -np.inf and other_fit <= PLAUSIBLE and penalties[side, shop] < 0:
                    disputed = max(disputed, fit)
        fits[0, node] = fits[1, node] = -np.inf

    best = features[BEST]
    for side in range(2):
        sides[side, 0], sides[side, 1] = _nearness(sides[side, 0], best), _nearness(sides[side, 1], best)
        sides[side, 3] = math.log1p(sides[side, 3])
    for column in range(4):
        features[LOW_RIVAL + 2 * column] = min(sides[0, column], sides[1, column])
        features[LOW_RIVAL + 2 * column + 1] = max(sides[0, column], sides[1, column])
    features[COMMON], features[BEST_COMMON], features[SIBLING] = math.log1p(common), best_common, sibling
    features[DISPUTED] = _nearness(disputed, best)
    return AMBIGUOUS * int(disputed > best - TOO_CLOSE)


@step
def _chance(fit: float) -> float:
    return 1 / (1 + math.exp(-fit)) if fit > PLAUSIBLE else 0.0


@step
def _nearness(rival: float, best: float) -> float:
    return math.log1p(math.exp(rival - best + RIVAL_REACH))
