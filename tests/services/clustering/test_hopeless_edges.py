"""A hopeless edge is stored at one end only, so a neighbourhood may lack it at the other."""

import numpy as np

from offermatch.services.clustering.clusters import APART, cluster
from offermatch.services.clustering.graph import Edges, Graph
from offermatch.services.clustering.link_model import LinkModel


def first_link(model: LinkModel, edges):
    left, right, log_odds = map(np.array, zip(*edges, strict=True))
    graph = Graph.of(Edges(left, right, log_odds, np.zeros(len(edges), np.int64)), np.arange(4))
    return cluster(graph, model, APART).links.by_groups()[frozenset((0, 1))]


def test_a_link_does_not_depend_on_the_hopeless_edges_of_other_offers(loaded):
    model, known = loaded.judge.links, [(1, 0, 3.0), (2, 0, 3.0)]
    assert first_link(model, [*known, (2, 1, -6.0), (3, 1, -6.0)]) == first_link(model, known)
