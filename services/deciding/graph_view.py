"""The stored edges that a batch has read, and its changes to them."""

import itertools
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from offermatch.services.clustering.graph import ALWAYS_LINKED, is_plausible
from offermatch.services.clustering.parameters import HIGHEST_EDGE, LOWEST_EDGE, MOST_EDGES, PLAUSIBLE
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.vertices import EDGE, PACKED_EDGE, Vertex, shop_number
from offermatch.services.scoring.scorer import Candidate

_NODES_A_COMMIT = 1 << 26


class GraphView:
    def __init__(self, catalog: Catalog, changes: Changes, revision: int) -> None:
        self._catalog, self._changes = catalog, changes
        self.vertices: dict[str, Vertex] = {}
        self.keys: dict[int, str] = {}
        self.consulted: set[str] = set()
        self._missing: set[int] = set()
        # Two workers seldom draw the same numbers, and then the later commit is overtaken.
        self._nodes = itertools.count(revision * _NODES_A_COMMIT + secrets.randbelow(_NODES_A_COMMIT // 2))

    def recall(self, keys: Iterable[str]) -> None:
        self._note(self._catalog.vertices(unread := set(keys) - self.consulted))
        self.consulted |= unread

    def recall_nodes(self, nodes: Collection[int]) -> None:
        self._note(self._catalog.vertices_numbered(unread := set(nodes) - self.keys.keys() - self._missing))
        self._missing |= unread - self.keys.keys()

    def add(self, key: str, stamp: int, shop_penalty: float) -> Vertex:
        """In place of any that the offer had."""
        if key in self.vertices:
            self.forget(key)
        vertex = self.vertices[key] = self._changes.vertices[key] = Vertex(next(self._nodes), key, stamp, shop_penalty)
        self.keys[vertex.node] = key
        self.consulted.add(key)
        return vertex

    def forget(self, key: str) -> None:
        """Its neighbours drop their edges to it when they are next clustered."""
        if vertex := self.vertices.pop(key, None):
            del self.keys[vertex.node]
            self._missing.add(vertex.node)
        self.consulted.add(key)
        self._changes.vertices.pop(key, None)
        self._changes.dropped_vertices.add(key)

    def keep(self, vertex: Vertex) -> None:
        self._changes.vertices[vertex.key] = vertex

    def edges(self, key: str) -> Iterator[tuple[int, int, float, int]]:
        return PACKED_EDGE.iter_unpack(self.vertices[key].edges)

    def neighbours(self, keys: Iterable[str]) -> set[int]:
        """The nodes at the far end of their plausible edges."""
        edges = np.frombuffer(b"".join([self.vertices[key].edges for key in keys]), EDGE)
        return set(edges["node"][is_plausible(edges["log_odds"], edges["flags"])].tolist())

    def connect(self, own: Profile, row: Sequence[Candidate], flags: Sequence[int], stamp: int) -> list[str]:
        """Returns the keys of the plausible candidates, which learn of the edge too.

        A hopeless candidate that has no edges of this `stamp` yet is not worth adopting, and is left out.
        """
        vertices, changed, pack = self.vertices, self._changes.vertices, PACKED_EDGE.pack
        vertex, shop, plausible = vertices[own.key], shop_number(own.offer.shop), []
        for candidate, marks in zip(row, flags, strict=True):
            if (other := vertices.get(candidate.profile.key)) and other.stamp == stamp:
                if not LOWEST_EDGE <= (log_odds := candidate.log_odds) <= HIGHEST_EDGE:
                    log_odds = LOWEST_EDGE if log_odds < 0 else HIGHEST_EDGE
                vertex.edges += pack(other.node, shop_number(candidate.profile.offer.shop), log_odds, marks)
                if log_odds > PLAUSIBLE or marks & ALWAYS_LINKED:
                    other.edges = _capped(other.edges + pack(vertex.node, shop, log_odds, marks))
                    changed[other.key] = other
                    plausible.append(other.key)
        vertex.edges = _capped(vertex.edges)
        self.keep(vertex)
        return plausible

    def disconnect(self, key: str, nodes: Collection[int]) -> bool:
        """Whether this end had an edge to any of them."""
        vertex = self.vertices[key]
        kept = b"".join([PACKED_EDGE.pack(*edge) for edge in self.edges(key) if edge[0] not in nodes])
        if changed := len(kept) < len(vertex.edges):
            vertex.edges = kept
            self.keep(vertex)
        return changed

    def _note(self, vertices: Iterable[Vertex]) -> None:
        for vertex in vertices:
            if vertex.key not in self.consulted:
                self.vertices[vertex.key], self.keys[vertex.node] = vertex, vertex.key
                self.consulted.add(vertex.key)


def _capped(packed: bytes) -> bytes:
    if len(packed) <= MOST_EDGES * EDGE.itemsize:
        return packed
    edges = np.frombuffer(packed, EDGE)
    return edges[np.sort(np.argsort(-edges["log_odds"], kind="stable")[:MOST_EDGES])].tobytes()
