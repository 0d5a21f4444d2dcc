"""The compiled core of clustering: score every link, join the best, score its links again, and repeat.

A link's score depends only on its two groups and their edges. So a part of a catalog is grouped just as the whole
would be, and the same edges and constraints always give the same groups.

numba renews its cache only when this file changes. After editing one of its steps, delete `__pycache__`.
"""

import heapq
from typing import NamedTuple

import numpy as np

from offermatch.services.clustering.graph import (
    ALWAYS_LINKED,
    CONFLICT,
    DOUBT,
    FORBIDDEN,
    Floats,
    Graph,
)
from offermatch.services.clustering.groups import Groups, by_seniority, join
from offermatch.services.clustering.link_cache import LinkCache, mixed
from offermatch.services.clustering.link_features import Scratch, link_features, weigh
from offermatch.services.clustering.link_model import Layers
from offermatch.services.clustering.parameters import LARGE, MOST_EDGES, PLAUSIBLE
from offermatch.services.loops import loop, step
from offermatch.services.scoring.terms import Indices, Mask

# The order of joins: within an anchor, by the model, by must-links, and last those of offers that were split off.
_ANCHORED, _BY_MODEL, _MUST, _LAST = 3_000.0, 2_000.0, 1_000.0, -2_500.0
_DOUBTED = -100.0  # of variants with one title, the one with no doubt comes first
_ANY_VERSION = -2


class Required(NamedTuple):
    contracted: Indices
    anchored: Indices  # pairs that are joined unless that is forbidden
    must_links: Indices
    cannot_starts: Indices
    cannot_links: Indices


class Joins(NamedTuple):
    log_odds: Floats  # for each node, of the join that first gave it an older companion
    broken: Mask  # for each must-link
    links: Floats  # junior, senior, flags and log-odds of those whose groups are still as they were; latest first
    examples: list[float]  # with labels: each scored link's features, its share of true pairs, and its two groups


@loop
def agglomerate(
    graph: Graph,
    groups: Groups,
    required: Required,
    layers: Layers,
    match_at: float,
    holds: int,
    labels: Indices,
    cache: LinkCache,
    scratch: Scratch,
) -> Joins:
    count = len(graph.shops)
    found = np.empty(LARGE * MOST_EDGES, np.int64)
    joined_at, broken = np.full(count, np.nan), np.zeros(len(required.must_links), np.bool_)
    # numba learns a list's type from its first item. A comprehension here would make it drop writes to arrays.
    links, examples, changed = [(0, 0, 0, 0, 0, 0.0)], [0.0], [(0, True)]
    heap, unscored, met, visit = [(0.0, 0, 0, 0, 0, 0.0)], [(0, 0)], np.zeros(count, np.int64), 0
    heap.pop(), unscored.pop(), links.pop(), examples.pop(), changed.pop()
    for pair in required.contracted:
        if groups.leader[pair[0]] != groups.leader[pair[1]]:
            join(groups, *by_seniority(groups, pair[0], pair[1]))
    for pair in required.anchored:
        priority = _ANCHORED + 2 * _DOUBTED + _LAST * (groups.split_off[pair[0]] != groups.split_off[pair[1]])
        heapq.heappush(heap, (-priority, int(pair[0]), int(pair[1]), _ANY_VERSION, -1, np.inf))
    for number, pair in enumerate(required.must_links):
        heapq.heappush(heap, (-_MUST, int(pair[0]), int(pair[1]), _ANY_VERSION, number, np.inf))
    for node in range(count):
        if graph.inside[node] and groups.leader[node] == node:
            changed.append((node, True))

    while changed or unscored or heap:
        if changed:
            (start, first_time), visit = changed.pop(), visit + 1
            for at in range(_find_links(graph, groups, start, first_time, met, visit, found)):
                unscored.append((start, int(found[at])))
        elif unscored:
            junior, senior = by_seniority(groups, *unscored.pop())
            name = mixed(~groups.hashes[junior], groups.hashes[senior])
            slot = name & len(cache.hashes) - 1
            if cache.hashes[slot] != name or len(labels):
                cache.hashes[slot], cache.flags[slot] = name, link_features(graph, groups, junior, senior, scratch)
                cache.log_odds[slot] = weigh(layers, scratch.features)
            flags = int(cache.flags[slot]) | FORBIDDEN * _is_forbidden(groups, required, junior, senior)
            log_odds, ours, theirs = float(cache.log_odds[slot]), groups.version[junior], groups.version[senior]
            links.append((junior, senior, int(ours), int(theirs), flags, log_odds))
            if len(labels) and not flags & (FORBIDDEN | CONFLICT):
                examples.extend(scratch.features)
                examples.extend((_true_share(groups, labels, junior, senior), float(junior), float(senior)))
            anchored = groups.anchor[junior] > 0 and groups.anchor[junior] == groups.anchor[senior]
            if not flags & FORBIDDEN and (anchored or (log_odds >= match_at and not flags & holds)):
                priority = (_ANCHORED if anchored else _BY_MODEL) + log_odds + _DOUBTED * (flags & DOUBT > 0)
                priority += _LAST * (groups.split_off[junior] != groups.split_off[senior])
                ends = int(groups.oldest[junior]), int(groups.oldest[senior])
                heapq.heappush(heap, (-priority, ends[0], ends[1], int(ours), int(theirs), log_odds))
        else:
            _, one, other, ours, theirs, log_odds = heapq.heappop(heap)
            if groups.leader[one] == groups.leader[other]:
                continue
            junior, senior = by_seniority(groups, one, other)
            if ours != _ANY_VERSION and (ours != groups.version[junior] or theirs != groups.version[senior]):
                if _may_miss_links(graph, groups, one) or _may_miss_links(graph, groups, other):
                    unscored.append((junior, senior))
            elif _is_forbidden(groups, required, junior, senior):
                if ours == _ANY_VERSION and theirs >= 0:
                    broken[theirs] = True
            else:
                joined_at[max(groups.oldest[junior], groups.oldest[senior])] = log_odds
                sampled = groups.nodes[senior] >= LARGE  # its sample stays, and so do its links
                join(groups, junior, senior)
                groups.version[senior] = groups.version[senior] if sampled else count + visit
                changed.append((junior if sampled else senior, False))
    current, filled = np.empty((len(links), 4)), 0
    for junior, senior, ours, theirs, flags, log_odds in links[::-1]:
        if ours == groups.version[junior] and theirs == groups.version[senior]:
            current[filled], filled = (float(junior), float(senior), float(flags), log_odds), filled + 1
    return Joins(joined_at, broken, current[:filled], examples)


@step
def _is_forbidden(groups: Groups, required: Required, junior: int, senior: int) -> bool:
    ours, theirs, member = groups.imported[junior], groups.imported[senior], junior
    forbidden = bool(ours > 0 and theirs > 0 and ours != theirs)
    while member >= 0 and len(required.cannot_links):
        for at in range(required.cannot_starts[member], required.cannot_starts[member + 1]):
            forbidden |= groups.leader[required.cannot_links[at]] == senior
        member = groups.next[member]
    return forbidden


@step
def _may_miss_links(graph: Graph, groups: Groups, node: int) -> bool:
    """Its neighbours know of edges that a walk from its own side does not reach."""
    return bool(groups.nodes[groups.leader[node]] > LARGE or graph.starts[node + 1] - graph.starts[node] >= MOST_EDGES)


@step
def _find_links(
    graph: Graph, groups: Groups, start: int, first_time: bool, met: Indices, visit: int, found: Indices
) -> int:
    """Of the members from `start` on. At first each link is found from one end only. Returns how many there are."""
    own, member, left, count = int(groups.leader[start]), start, LARGE, 0
    while member >= 0 and left:
        for edge in range(graph.starts[member], graph.starts[member + 1]):
            node = graph.others[edge]
            other = int(groups.leader[node])
            if other == own or met[other] == visit or not graph.inside[node]:
                continue
            anchored = groups.anchor[own] > 0 and groups.anchor[own] == groups.anchor[other]
            if anchored or graph.log_odds[edge] > PLAUSIBLE or graph.flags[edge] & ALWAYS_LINKED:
                met[other] = visit
                if not first_time or other < own or _may_miss_links(graph, groups, node):
                    found[count], count = other, count + 1
        member, left = groups.next[member], left - 1
    return count


@step
def _true_share(groups: Groups, labels: Indices, junior: int, senior: int) -> float:
    same, one = 0, junior
    while one >= 0:
        other = senior
        while other >= 0:
            same, other = same + int(labels[one] == labels[other]), groups.next[other]
        one = groups.next[one]
    return float(same / (groups.nodes[junior] * groups.nodes[senior]))
