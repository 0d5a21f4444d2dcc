"""Properties of the clustering function, on random graphs and with the shipped link model."""

from itertools import combinations
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offermatch.services import loops
from offermatch.services.clustering.clusters import APART, cluster
from offermatch.services.clustering.graph import CONFLICT, DOUBT, WANTED, Constraints, Edges, Graph
from offermatch.services.clustering.policy import Policy
from offermatch.services.runtime.model import Model

NODES = 8
LINKS = Model.load().manifest.links
PAIRS = st.sampled_from(list(combinations(range(NODES), 2)))
SCORES = st.floats(-12, 12)
EDGES = st.dictionaries(PAIRS, st.tuples(SCORES, st.sampled_from([0, 0, 0, 0, CONFLICT, DOUBT])), max_size=20)
SHOPS = st.lists(st.integers(0, 5), min_size=NODES, max_size=NODES)
POLICIES = st.sampled_from([Policy(0.9, 0.4), Policy(0.35), Policy(0.01)])


def graph_of(edges, shops):
    ends, values = np.array(list(edges), np.int64).reshape(-1, 2), np.array(list(edges.values())).reshape(-1, 2)
    return Graph.of(Edges(*ends.T, values[:, 0], values[:, 1].astype(np.int64)), np.array(shops))


@given(EDGES, SHOPS, POLICIES, st.lists(PAIRS, max_size=3), st.sets(PAIRS, max_size=3))
def test_no_group_holds_a_cannot_link_of_any_kind(edges, shops, policy, cannot, unscored_conflicts):
    def conflicts_within(groups):
        return [pair for pair in unscored_conflicts if groups[pair[0]] == groups[pair[1]]]

    constraints = Constraints(cannot_links=cannot, anchors={0: 1, 1: 2}, imported={0: 1, 1: 2})
    groups = cluster(graph_of(edges, shops), LINKS, policy, constraints, conflicts_within).groups
    conflicts = [pair for pair, (_, flags) in edges.items() if flags & CONFLICT]
    assert all(groups[one] != groups[other] for one, other in (*cannot, *unscored_conflicts, *conflicts, (0, 1)))


@given(EDGES, SHOPS, POLICIES, st.permutations(range(NODES)))
def test_a_must_link_holds_beside_a_cannot_link(edges, shops, policy, nodes):
    constraints = Constraints(must_links=[tuple(nodes[:2])], cannot_links=[(nodes[0], nodes[2]), (nodes[3], nodes[4])])
    groups = cluster(graph_of(edges, shops), LINKS, policy, constraints).groups[nodes]
    assert groups[0] == groups[1] != groups[2]
    assert groups[3] != groups[4]


@settings(max_examples=300)
@given(EDGES, SHOPS, st.integers(0, 1), st.integers(2, 4), SCORES, st.floats(0, 12))
def test_no_probability_rises_when_an_edge_falls(edges, shops, ours, theirs, score, fall):
    def link(log_odds):
        graph = graph_of(edges | {(ours, theirs): (log_odds, WANTED)}, shops)
        links = cluster(graph, LINKS, APART, Constraints(contracted=[(0, 1), (2, 3), (2, 4)])).links
        return links.by_groups()[frozenset((0, 2))][0]

    assert link(score - fall) <= link(score) + 1e-6


@given(EDGES, SHOPS, POLICIES)
def test_there_is_one_question_for_a_pair_of_groups(edges, shops, policy):
    clusters = cluster(graph_of(edges, shops), LINKS, policy)
    asked = [frozenset((group, other)) for group, (other, _) in clusters.questions.items()]
    assert len(set(asked)) == len(asked)
    assert all(len(pair) == 2 and pair <= set(clusters.groups) for pair in asked)
    assert policy.review_at is not None or not asked


@given(EDGES, SHOPS, POLICIES, st.lists(PAIRS, max_size=2), st.lists(PAIRS, max_size=2))
def test_the_compiled_loop_does_what_the_plain_one_does(edges, shops, policy, must, cannot):
    results = []
    for seconds in (float("inf"), 0):
        with mock.patch.object(loops, "INTERPRETED_SECONDS", seconds):
            results.append(cluster(graph_of(edges, shops), LINKS, policy, Constraints([], must, cannot)))
    plain, compiled = results
    assert plain.groups.tolist() == compiled.groups.tolist()
    assert plain.joined_at == pytest.approx(compiled.joined_at, nan_ok=True)
    assert plain.questions.keys() == compiled.questions.keys()
