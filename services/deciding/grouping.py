"""Clusters a neighbourhood, and widens it until every group that changes has all its neighbours in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from offermatch.services.clustering.clusters import Clusters, cluster
from offermatch.services.clustering.graph import Edges, Graph
from offermatch.services.clustering.link_cache import LinkCache
from offermatch.services.clustering.link_model import probability
from offermatch.services.clustering.parameters import MOST_ROUNDS
from offermatch.services.deciding.constraints import Conflicts, Requirements
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.domain.vertices import EDGE, shop_number
from offermatch.services.scoring.terms import Indices, Mask


@dataclass
class Grouping:
    """A group is named by its oldest node."""

    clusters: Clusters
    places: dict[str, int]  # each offer's node
    keys: dict[int, str]
    changed: dict[int, list[str]]  # the groups that may differ from their product, with their offers from the oldest
    imported: dict[str, str]  # by key, the imported product whose id the offer holds

    @cached_property
    def group_of(self) -> dict[str, int]:
        return dict(zip(self.places, self.clusters.groups[list(self.places.values())].tolist(), strict=True))

    @cached_property
    def links(self) -> dict[frozenset[int], tuple[float, int]]:
        return self.clusters.links.by_groups()


@dataclass
class _Known:
    """What one round leaves to the next."""

    conflicts: dict[tuple[str, str], Conflicts] = field(default_factory=dict)
    links: LinkCache | None = None


def group(around: Neighbourhood, complete: Callable[[], None]) -> Grouping:
    """`complete` scores what the incomplete products lack."""
    known = _Known()
    around.expand(list(around.touched))
    # A touched offer's whole product is among the groups that change, so its neighbours would cost another round.
    homes = {stored.product_id for stored in filter(None, map(around.unit.offers.get, around.touched))}
    around.expand(
        sorted(
            {each.key for home in homes for each in around.unit.members(home)} & around.offers.keys() - around.touched
        )
    )
    for _ in range(MOST_ROUNDS):
        complete()
        grouping = _cluster(around, known)
        if not around.expand([key for keys in grouping.changed.values() for key in keys]):
            return grouping
    return _cluster(around, known)


def _cluster(around: Neighbourhood, known: _Known) -> Grouping:
    graph, places, names = _graph(around)
    known.links = known.links or LinkCache.sized_for(graph)
    # Nodes of one product share a number. Each other node has one of its own.
    homes, firsts = np.arange(len(graph.shops)), dict[str, int]()
    stored = [(node, each.product_id) for key, node in places.items() if (each := around.unit.offers.get(key))]
    homes[[node for node, _ in stored]] = [firsts.setdefault(product_id, node) for node, product_id in stored]
    origins, free = homes.copy(), [places[key] for key in around.free]
    origins[free] = len(homes) + np.array(free, np.int64)
    required = Requirements(around, places, origins, known.conflicts)
    clusters = cluster(
        graph,
        around.judge.links,
        around.judge.policy,
        required.constraints,
        required.conflicts_within,
        shared=(known.links, names),
    )

    groups, keys = clusters.groups, dict(zip(places.values(), places, strict=True))
    split = np.isin(homes, homes[groups != groups[homes]])
    marked = split | (homes != homes[groups])
    marked[[places[key] for key in around.touched]] = True
    marked[_asking_otherwise(around, clusters, firsts, split)] = True
    changed: dict[int, list[str]] = {}
    for node in np.flatnonzero(np.isin(groups, groups[marked])).tolist():
        changed.setdefault(int(groups[node]), []).append(keys[node])
    return Grouping(clusters, places, keys, changed, required.imported)


def _graph(around: Neighbourhood) -> tuple[Graph, dict[str, int], Indices]:
    """With each offer's node, and each node's number in the catalog."""
    vertices = sorted(map(around.unit.graph.vertices.__getitem__, around.offers), key=lambda each: each.node)
    edges, own = np.frombuffer(b"".join([each.edges for each in vertices]), EDGE), [each.node for each in vertices]
    nodes, numbers = np.unique(np.concatenate([np.array(own, np.int64), edges["node"]]), return_inverse=True)
    inner, right = numbers[: len(own)], numbers[len(own) :]
    left: Indices = np.repeat(inner, [len(each.edges) // EDGE.itemsize for each in vertices])
    shops, penalties, inside = np.zeros(len(nodes), np.int64), np.ones(len(nodes)), np.zeros(len(nodes), bool)
    shops[right], inside[inner], penalties[inner] = edges["shop"], True, [each.shop_penalty for each in vertices]
    shops[inner] = [shop_number(around.offers[each.key].offer.shop) for each in vertices]
    graph = Graph.of(Edges(left, right, edges["log_odds"], edges["flags"]), shops, penalties, inside)
    return graph, dict(zip([each.key for each in vertices], inner.tolist(), strict=True)), nodes


def _asking_otherwise(around: Neighbourhood, clusters: Clusters, firsts: dict[str, int], split: Mask) -> list[int]:
    """A node of each product whose question is no longer the one that is open."""
    unit, groups, nodes = around.unit, clusters.groups.tolist(), []
    for product_id, node in firsts.items():
        review_id, question = unit.products[product_id].review_id, clusters.questions.get(groups[node])
        if not review_id:
            differs = question is not None
        elif (other := firsts.get((review := unit.reviews[review_id]).other_product_id)) is None:
            differs = question is not None and probability(question[1]) > review.probability
        else:
            differs = not question or question[0] != groups[other] or bool(split[other])
        nodes += [node] * differs
    return nodes
