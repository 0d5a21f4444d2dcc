"""What verdicts, imports, large products and conflicts require of a neighbourhood's grouping."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

import numpy as np

from offermatch.services.clustering.graph import Constraints, NodePairs
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.vertices import Hold
from offermatch.services.records import membership
from offermatch.services.scoring.terms import Indices

Conflicts = frozenset[tuple[str, frozenset[tuple[str, ...]]]]  # each an attribute and its two values


class Requirements:
    """`places` numbers the neighbourhood's offers. `origins` is equal for nodes that are known not to conflict."""

    def __init__(
        self,
        around: Neighbourhood,
        places: Mapping[str, int],
        origins: Indices,
        known: dict[tuple[str, str], Conflicts],
    ) -> None:
        self._around, self._places, self._origins, self._known = around, places, origins, known
        self._keys = dict(zip(places.values(), places, strict=True))
        self.constraints = Constraints(closed=around.unit.closed)
        self.imported: dict[str, str] = {}  # by key, the imported product whose id it holds
        self._anchors: dict[str, str] = {}
        self._circles: dict[int, int] = {}
        self._blocks: dict[int, str] = {}  # by first node
        self._checked: dict[tuple[int, ...], NodePairs] = {}  # most groups are the same in the next grouping
        self._anchor_and_contract()
        self._obey_verdicts()
        self._obey_models()
        numbers = {anchor: number for number, anchor in enumerate(set(self._anchors.values()), 1)}
        self.constraints.anchors = {places[key]: numbers[anchor] for key, anchor in self._anchors.items()}
        self.constraints.imported = {places[key]: numbers[anchor] for key, anchor in self.imported.items()}

    def conflicts_within(self, groups: Indices) -> NodePairs:
        """Among the groups that have taken in offers of several origins."""
        mixed = np.flatnonzero(np.isin(groups, groups[self._origins != self._origins[groups]]))
        members: dict[int, list[int]] = {}
        for node, group in zip(mixed.tolist(), groups[mixed].tolist(), strict=True):
            members.setdefault(group, []).append(node)
        for nodes in (larger := [tuple(each) for each in members.values() if len(each) > 2]):
            if nodes not in self._checked:
                self._checked[nodes] = list(self._conflicts_among(nodes))
        return [pair for nodes in larger for pair in self._checked[nodes]]

    def _anchor_and_contract(self) -> None:
        around, unit, blocks = self._around, self._around.unit, dict[str, list[int]]()
        for key, node in self._places.items():
            if (vertex := unit.graph.vertices[key]).anchor:
                self._anchors[key] = vertex.anchor
                if vertex.hold >= Hold.IMPORTED:
                    self.imported[key] = vertex.anchor
            if stored := unit.offers.get(key):
                if stored.product_id in around.sticky:
                    self._anchors.setdefault(key, stored.product_id)
                elif around.is_block(stored):
                    blocks.setdefault(stored.product_id, []).append(node)
        for product_id, (first, *rest) in blocks.items():
            self._blocks[first] = product_id
            self.constraints.contracted += [(first, node) for node in rest]
            included = sum(each.key in self._places for each in unit.members(product_id))
            self.constraints.unread[first] = unit.products[product_id].offer_count - included

    def _obey_verdicts(self) -> None:
        verdicts, places, constraints = self._around.unit.verdicts, self._places, self.constraints
        judged = [key for key in places if verdicts.on(key, models=False)]
        anchors, leavers = dict(self._anchors), set[str]()
        for key in judged:
            for other, verdict in verdicts.on(key, models=False).items():
                if verdict.leaver == key and verdict.same:
                    leavers.add(key)
                elif verdict.leaver == key:
                    constraints.split_off.add(places[key])
                    if key in anchors and anchors[key] == anchors.get(other):
                        self._anchors[key] = f"{anchors[key]} split off"
                        self.imported.pop(key, None)
        for key in judged:
            if places[key] not in self._circles:
                first, *rest = circle = [each for each in verdicts.circle(key, models=False) if each in places]
                self._circles |= dict.fromkeys(map(places.__getitem__, circle), places[first])
                constraints.must_links += [(places[first], places[each]) for each in rest]
                apart = sorted(places[each] for each in verdicts.apart_from([key], models=False) if each in places)
                constraints.cannot_links += product(map(places.__getitem__, circle), apart)
                # Two imported products stay two, so the bound offers all go to one of them.
                if held := sorted((each in leavers, each) for each in circle if each in self.imported):
                    moved = {each: self.imported[held[0][1]] for _, each in held}
                    self.imported |= moved
                    self._anchors |= moved

    def _obey_models(self) -> None:
        """A model's verdict counts unless it would bind across a conflict, a person's verdict or two imports."""
        verdicts, places, constraints = self._around.unit.verdicts, self._places, self.constraints
        standing = (each for key in places for each in verdicts.on(key).values() if each.left_key == key)
        said = [each for each in standing if each.by_model and each.right_key in places]
        apart, bound = set(constraints.cannot_links), dict[int, list[int]]()
        for node, first in self._circles.items() if said else ():
            bound[node] = bound.setdefault(first, [])
            bound[node].append(node)
        for verdict in sorted(said, key=lambda each: (not each.same, each.keys)):
            one, other = places[verdict.left_key], places[verdict.right_key]
            ours, theirs = bound.setdefault(one, [one]), bound.setdefault(other, [other])
            anchor = self._anchors.get(verdict.left_key)
            if ours is theirs or (anchor and not verdict.same and anchor == self._anchors.get(verdict.right_key)):
                continue
            imports = {self.imported.get(self._keys[node]) for node in ours + theirs} - {None}
            if not verdict.same:
                constraints.cannot_links += [(one, other)]
            elif len(imports) < 2 and not any(
                each in apart or self._conflicts(*each) for each in product(ours, theirs)
            ):
                constraints.must_links.append((one, other))
                ours += theirs
                bound |= dict.fromkeys(theirs, ours)

    def _conflicts_among(self, nodes: Sequence[int]) -> Iterator[tuple[int, int]]:
        origins = dict(zip(nodes, self._origins[list(nodes)].tolist(), strict=True))
        held = [node for node in nodes if node in self.constraints.anchors or node in self._circles]
        across = (pair for pair in self._pairs(nodes, origins) if not (held and self._are_bound(*pair)))
        found = {pair: conflicts for pair in across if (conflicts := self._conflicts(*pair))}
        if found:  # what people or an import have put together, others with the same values may join
            bound = (pair for pair in combinations(held, 2) if self._are_bound(*pair))
            overruled = frozenset().union(*(self._conflicts(*pair) for pair in bound))
            yield from (pair for pair, conflicts in found.items() if not conflicts <= overruled)
        for first in self._blocks.keys() & nodes:
            yield from self._against_block(first, [node for node in nodes if origins[node] != origins[first]])

    def _pairs(self, nodes: Sequence[int], origins: Mapping[int, int]) -> Iterator[tuple[int, int]]:
        """Of a large group, one node stands for all that state the same."""
        offers, keys = self._around.offers, self._keys
        if len(nodes) > membership.REPRESENTATIVES:
            kinds: dict[object, list[int]] = {}
            for node in nodes:
                read = offers[keys[node]].extraction
                kinds.setdefault((read.facts, read.serves, read.brand), []).append(node)
            for ours, theirs in combinations(kinds.values(), 2):
                if {*map(origins.get, ours + theirs)} != {origins[ours[0]]} and self._conflicts(ours[0], theirs[0]):
                    yield from product(ours, theirs)
        else:
            yield from (pair for pair in combinations(nodes, 2) if origins[pair[0]] != origins[pair[1]])

    def _against_block(self, first: int, others: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Its unread members speak through the product's counts of values."""
        around = self._around
        block = around.unit.products[self._blocks[first]]
        for node in others:
            stored = around.offers[self._keys[node]]
            if node in self._circles or self._are_bound(first, node):
                continue
            whole = isinstance(stored, StoredOffer) and node in self._blocks
            summary = around.unit.products[self._blocks[node]] if whole else membership.summary_of([stored])
            if not (isinstance(stored, StoredOffer) and stored.product_id == block.product_id) and any(
                around.judge.clashes(block, summary)
            ):
                yield first, node

    def _are_bound(self, one: int, other: int) -> bool:
        anchors = self.constraints.anchors
        return anchors.get(one, -1) == anchors.get(other) or self._circles.get(one, -1) == self._circles.get(other)

    def _conflicts(self, one: int, other: int) -> Conflicts:
        if (pair := (self._keys[one], self._keys[other])) not in self._known:
            found = self._around.judge.examine(self._around.offers[pair[0]], self._around.offers[pair[1]]).conflicts
            self._known[pair] = frozenset((each.attribute, frozenset((each.left, each.right))) for each in found)
        return self._known[pair]
