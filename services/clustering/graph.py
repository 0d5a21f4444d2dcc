"""Offers as nodes, their scored pairs as edges, and what people, imports and conflicts require of any grouping."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from offermatch.services.clustering.parameters import HIGHEST_EDGE, LOWEST_EDGE, MOST_EDGES, PLAUSIBLE
from offermatch.services.scoring.terms import Indices, Mask

Floats = NDArray[np.float64]
NodePairs = list[tuple[int, int]]

# An edge's flags.
CONFLICT = 1  # a difference separates the two
DOUBT = 2  # a difference holds a match back
WEAK_DOUBT = 4  # one that counts only on a link's best edge, such as a word on one side
PRICE_OUTLIER = 8
SAME_GTIN, OTHER_GTIN, SAME_PICTURE = 16, 32, 64
RELISTED = 128  # one shop lists one thing twice
ASKED = 256  # a review from before the offers had edges
WANTED = 512  # a caller asks about this pair
ODD_PRICE = 1024  # two shops word it alike, and only their prices are far apart
THEIRS = 2048  # a hopeless edge, seen from the end that does not store it
WORTH_ASKING = SAME_GTIN | ASKED | ODD_PRICE  # whatever the score
ALWAYS_LINKED = WORTH_ASKING | WANTED
# And those that only a link has.
FORBIDDEN = 1 << 16  # a cannot-link lies across it
AMBIGUOUS = 1 << 17  # one group fits a third about as well, and the other group does not fit that one
DOUBTS = DOUBT | WEAK_DOUBT | PRICE_OUTLIER | OTHER_GTIN | AMBIGUOUS  # all that make a careful match a review


class Edges(NamedTuple):
    """A pair may stand twice, once from each end."""

    left: Indices
    right: Indices
    log_odds: Floats
    flags: Indices


def is_plausible(log_odds: Floats, flags: Indices) -> Mask:
    return (log_odds > PLAUSIBLE) | (flags & ALWAYS_LINKED > 0)


class Graph(NamedTuple):
    """Nodes are numbered from the oldest. One that is not `inside` only serves as a rival or a common neighbour."""

    shops: Indices
    shop_penalties: Floats
    inside: Mask
    starts: Indices  # of each node's edges
    others: Indices
    log_odds: Floats
    chances: Floats  # the same as probabilities
    flags: Indices

    @classmethod
    def of(cls, edges: Edges, shops: Indices, penalties: Floats | None = None, inside: Mask | None = None) -> Self:
        count = len(shops)
        inside = np.ones(count, bool) if inside is None else inside
        own, other = np.concatenate([edges.left, edges.right]), np.concatenate([edges.right, edges.left])
        kept = np.flatnonzero(inside[own] & (own != other))
        kept = kept[np.unique(own[kept] * count + other[kept], return_index=True)[1]]
        log_odds = np.tile(edges.log_odds.astype(np.float64), 2).clip(LOWEST_EDGE, HIGHEST_EDGE)
        flags = edges.flags.astype(np.int64)
        flags = np.concatenate([flags, flags | THEIRS * ~is_plausible(edges.log_odds, flags)])
        starts = np.searchsorted(own[kept], np.arange(count + 1))
        if len(crowded := np.flatnonzero((np.diff(starts) > MOST_EDGES)[own[kept]])):
            best_first = crowded[np.lexsort((-log_odds[kept[crowded]], own[kept[crowded]]))]
            kept = np.delete(kept, best_first[crowded - starts[own[kept[crowded]]] >= MOST_EDGES])
            starts = np.searchsorted(own[kept], np.arange(count + 1))
        return cls(
            np.unique(shops, return_inverse=True)[1],
            np.ones(count) if penalties is None else penalties,
            inside,
            starts,
            other[kept],
            log_odds[kept],
            1 / (1 + np.exp(-log_odds[kept])),
            flags[kept],
        )


@dataclass
class Constraints:
    """Anchors are numbers above zero. Nodes with one anchor stay together, unless a cannot-link parts them."""

    contracted: NodePairs = field(default_factory=list)  # one node from the start
    must_links: NodePairs = field(default_factory=list)  # their two groups are joined once the model has formed them
    cannot_links: NodePairs = field(default_factory=list)
    anchors: dict[int, int] = field(default_factory=dict)
    imported: dict[int, int] = field(default_factory=dict)  # the anchors of which no group may hold two
    split_off: set[int] = field(default_factory=set)  # they join others last, so that those stay together
    unread: dict[int, int] = field(default_factory=dict)  # how many more offers a node stands for
    closed: bool = False  # a group may ask only about an imported one
