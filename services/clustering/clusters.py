"""The one function that forms products. Matching, verdicts, rematch, look-up, compare, audit and training call it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offermatch.services.clustering.agglomeration import Joins, Required, agglomerate
from offermatch.services.clustering.graph import (
    ASKED,
    CONFLICT,
    DOUBTS,
    FORBIDDEN,
    WANTED,
    WORTH_ASKING,
    Constraints,
    Edges,
    Floats,
    Graph,
    NodePairs,
)
from offermatch.services.clustering.groups import Groups
from offermatch.services.clustering.link_cache import LinkCache, node_hashes
from offermatch.services.clustering.link_features import new_scratch
from offermatch.services.clustering.link_model import FEATURES, LinkModel, log_odds_of
from offermatch.services.clustering.policy import Policy
from offermatch.services.loops import compile_from_now
from offermatch.services.scoring.terms import Indices, Mask

WORTH_COMPILING = 1_000  # edges
APART = Policy(1.0)  # joins nothing, so that every link is between two offers
_NO_LABELS = np.empty(0, np.int64)


class Links(NamedTuple):
    """Between groups that stay apart. The junior is the smaller, or else the younger."""

    junior: Indices
    senior: Indices
    log_odds: Floats
    flags: Indices

    def have(self, flags: int) -> Mask:
        """Any of them."""
        return np.asarray(self.flags & flags > 0)

    def matched(self, policy: Policy) -> Mask:
        return (self.log_odds >= log_odds_of(policy.match_at)) & ~self.have(_holds(policy))

    def asked(self, policy: Policy) -> Mask:
        """A shared barcode is worth a question even against a conflict: one of the two shops is wrong."""
        if policy.review_at is None:
            return self.have(ASKED) & ~self.have(FORBIDDEN)
        likely = (self.log_odds >= log_odds_of(policy.review_at)) & ~self.have(CONFLICT)
        return (likely | self.have(WORTH_ASKING)) & ~self.have(FORBIDDEN)

    def by_groups(self) -> dict[frozenset[int], tuple[float, int]]:
        """Each one's log-odds and flags."""
        junior, senior, log_odds, flags = (column.tolist() for column in self)
        return dict(
            zip(map(frozenset, zip(junior, senior, strict=True)), zip(log_odds, flags, strict=True), strict=True)
        )

    def between(self, ones: Indices, others: Indices) -> "Links":
        """One for each of these pairs of groups, or of a group with itself. A pair with none is hopeless."""
        known, wanted = self.by_groups(), zip(ones.tolist(), others.tolist(), strict=True)
        found = [known.get(frozenset(ends), (np.inf if ends[0] == ends[1] else -np.inf, 0)) for ends in wanted]
        return Links(
            ones, others, np.array([each[0] for each in found]), np.array([each[1] for each in found], np.int64)
        )


@dataclass(frozen=True)
class Clusters:
    """A group is named by its oldest node."""

    groups: Indices  # of each node
    joined_at: Floats  # for each node, the log-odds that first gave it an older companion; infinite if it had to
    links: Links
    questions: dict[int, tuple[int, float]]  # by the group that asks: the other group, and the log-odds
    examples: Floats  # see `Joins`


def cluster(
    graph: Graph,
    model: LinkModel,
    policy: Policy,
    constraints: Constraints | None = None,
    conflicts_within: Callable[[Indices], NodePairs] = lambda _: [],
    labels: Indices = _NO_LABELS,
    shared: tuple[LinkCache, Indices] | None = None,
) -> Clusters:
    """`conflicts_within` names the pairs of a grouping that must not share a group, though they may have no edge.

    Checking all pairs beforehand would cost far more than grouping again when one is found. `shared` is a cache that
    serves several graphs, with names that stay the same for their nodes.
    """
    if len(graph.others) >= WORTH_COMPILING:
        compile_from_now()
    constraints, match_at = constraints or Constraints(), log_odds_of(policy.match_at)
    cache, names = shared or (LinkCache.sized_for(graph), np.arange(len(graph.shops)))
    singletons, scratch = _singletons(graph, names, constraints), new_scratch(len(names))
    while True:
        groups = Groups._make(map(np.copy, singletons))
        required = _required(len(graph.shops), constraints)
        joins = agglomerate(graph, groups, required, model.layers, match_at, _holds(policy), labels, cache, scratch)
        if broken := [constraints.must_links[at] for at in np.flatnonzero(joins.broken)]:
            # Their whole groups cannot be one, so only the bound offers go together, and before all else.
            constraints = replace(constraints, contracted=constraints.contracted + broken)
        elif conflicts := set(conflicts_within(groups.oldest[groups.leader])) - set(constraints.cannot_links):
            constraints = replace(constraints, cannot_links=constraints.cannot_links + sorted(conflicts))
        else:
            links, examples = _links(joins, groups), np.array(joins.examples).reshape(-1, len(FEATURES) + 3)
            asked = _questions(links, policy, groups.imported[groups.leader] > 0, constraints.closed)
            return Clusters(groups.oldest[groups.leader], joins.log_odds, links, asked, examples)


def lone_links(model: LinkModel, log_odds: Floats) -> Floats:
    """The log-odds of each of these edges as a link between two offers of different shops, with no other near."""
    left = 2 * np.arange(len(log_odds))
    graph = Graph.of(Edges(left, left + 1, log_odds, np.full(len(left), WANTED)), np.arange(2 * len(left)))
    links = cluster(graph, model, APART).links
    return links.log_odds[np.argsort(links.senior)]


def _holds(policy: Policy) -> int:
    """The flags that hold a match back."""
    return FORBIDDEN | CONFLICT | ASKED | DOUBTS * (policy.review_at is not None)


def _singletons(graph: Graph, names: Indices, constraints: Constraints) -> Groups:
    def column(values: Mapping[int, int]) -> Indices:
        filled = np.zeros(count, np.int64)
        filled[list(values)] = list(values.values())
        return filled

    count = len(names)
    own, offers = np.arange(count), 1 + column(constraints.unread)
    return Groups(
        own.copy(),
        np.full(count, -1),
        own.copy(),
        np.ones(count, np.int64),
        offers,
        own.copy(),
        own.copy(),
        column(constraints.anchors),
        column(constraints.imported),
        column(dict.fromkeys(constraints.split_off, 1)) > 0,
        node_hashes(graph, names, offers),
    )


def _required(count: int, constraints: Constraints) -> Required:
    def table(pairs: NodePairs) -> Indices:
        return np.array(pairs, np.int64).reshape(-1, 2)

    firsts: dict[int, int] = {}
    in_order = sorted(constraints.anchors.items(), key=lambda each: (each[0] in constraints.split_off, each[0]))
    anchored = [(node, firsts[anchor]) for node, anchor in in_order if firsts.setdefault(anchor, node) != node]
    apart = np.vstack([apart := table(constraints.cannot_links), apart[:, ::-1]])
    apart = apart[np.argsort(apart[:, 0])]
    starts = np.searchsorted(apart[:, 0], np.arange(count + 1))
    return Required(
        table(constraints.contracted), table(anchored), table(constraints.must_links), starts, apart[:, 1].copy()
    )


def _links(joins: Joins, groups: Groups) -> Links:
    """The latest score of each link whose two groups are still as they were then."""
    junior, senior, flags = joins.links[:, :3].astype(np.int64).T
    kept = np.unique(junior * len(groups.leader) + senior, return_index=True)[1]
    return Links(groups.oldest[junior[kept]], groups.oldest[senior[kept]], joins.links[kept, 3], flags[kept])


def _questions(links: Links, policy: Policy, imported: Mask, closed: bool) -> dict[int, tuple[int, float]]:
    """Each group asks about its best link to a senior one."""
    turned = imported[links.junior]  # an imported product is never provisional
    asking, other = np.where(turned, links.senior, links.junior), np.where(turned, links.junior, links.senior)
    log_odds = np.where(links.flags & CONFLICT, -np.inf, links.log_odds)
    order = np.flatnonzero(links.asked(policy) & ~imported[asking] & (imported[other] | (not closed)))
    order = order[np.lexsort((-other[order], log_odds[order]))]  # the best comes last, and so stays
    return dict(
        zip(asking[order].tolist(), zip(other[order].tolist(), log_odds[order].tolist(), strict=True), strict=True)
    )
