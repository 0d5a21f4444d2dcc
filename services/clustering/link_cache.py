"""Links' scores, kept for when nearly the same graph is grouped again: with more cannot-links, or a few more offers.

A score depends only on the two groups' members and their edges, so a hash of those names it.
"""

from typing import NamedTuple, Self

import numpy as np

from offermatch.services.clustering.graph import Floats, Graph
from offermatch.services.loops import loop, step
from offermatch.services.scoring.terms import Indices

_BITS = (1 << 62) - 1  # so that Python's integers and numba's agree


class LinkCache(NamedTuple):
    """A link has one slot, and takes it from any other."""

    hashes: Indices
    flags: Indices
    log_odds: Floats

    @classmethod
    def sized_for(cls, graph: Graph) -> Self:
        slots = 2 << len(graph.others).bit_length()
        return cls(np.full(slots, -1), np.empty(slots, np.int64), np.empty(slots))


@step
def mixed(first: int, second: int) -> int:
    bits = (int(first) * 0x2545F4914F6CDD1D + int(second) * 0x1E3779B97F4A7C15 + 1) & _BITS
    bits = (bits ^ bits >> 31) * 0x3F58476D1CE4E5B9 & _BITS
    return bits ^ bits >> 29


@loop
def node_hashes(graph: Graph, names: Indices, offers: Indices) -> Indices:
    """Of each node with its edges. `names` tell the same node in another graph, and `offers` what it stands for."""
    hashes, scores = np.empty(len(names), np.int64), graph.log_odds.view(np.int64)
    for node in range(len(names)):
        bits = mixed(names[node], offers[node])
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            bits = mixed(mixed(mixed(bits, names[graph.others[edge]]), graph.flags[edge]), int(scores[edge]) >> 2)
        hashes[node] = bits
    return hashes
