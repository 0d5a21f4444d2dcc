"""A graph of offers that no catalog holds: for `compare`, the audit and training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, groupby
from typing import Self

import numpy as np

from offermatch.services.clustering.graph import WANTED, Edges, Graph, NodePairs
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.shops import add_counts, count_shops, repeats_its_shop, shop_penalty
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.scoring.scorer import Candidate
from offermatch.services.scoring.terms import Indices, numbered

BATCH = 512  # offers, after which a catalog would have counted their shops


@dataclass(frozen=True)
class OfferGraph:
    graph: Graph
    edges: Edges
    conflict: Callable[[int, int], bool]

    @classmethod
    def of(
        cls, profiles: Sequence[Profile], pairs: NodePairs, scored: Sequence[Candidate], judge: Judge, asked: int = 0
    ) -> Self:
        """The second of each pair is the first one's candidate. The first `asked` get a link however they score."""
        flags, repeats = np.zeros(len(pairs), np.int64), [False] * len(profiles)
        for own, found in groupby(sorted(range(len(pairs)), key=pairs.__getitem__), lambda at: pairs[at][0]):
            places = list(found)
            row = [scored[at] for at in places]
            flags[places] = marks = judge.flags(profiles[own], row)
            repeats[own] = repeats_its_shop(profiles[own], row, marks)
        shops, totals, penalties = [each.offer.shop for each in profiles], dict[str, ShopCounts](), list[float]()
        for start in range(0, len(shops), BATCH):
            add_counts(totals, count_shops(part := shops[start : start + BATCH], repeats[start : start + BATCH]))
            penalties += [shop_penalty(totals[shop]) for shop in part]
        flags[:asked] |= WANTED
        left, right = np.array(pairs, np.int64).reshape(-1, 2).T
        edges = Edges(left, right, np.array([each.log_odds for each in scored]), flags)

        @cache
        def conflict(one: int, other: int) -> bool:
            return bool(judge.examine(profiles[one], profiles[other]).conflicts)

        return cls(Graph.of(edges, numbered(shops), np.array(penalties)), edges, conflict)

    def conflicts_within(self, groups: Indices) -> NodePairs:
        members: dict[int, list[int]] = {}
        for node, group in enumerate(groups.tolist()):
            members.setdefault(group, []).append(node)
        large = (nodes for nodes in members.values() if len(nodes) > 2)  # two were joined by their own edge
        return [pair for nodes in large for pair in combinations(nodes, 2) if self.conflict(*pair)]
