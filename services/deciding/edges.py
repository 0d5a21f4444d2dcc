"""Scores become stored edges: an arrival's, and those that must be scored again or were never scored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product

from msgspec.structs import replace

from offermatch.services.candidates.density import densities_among
from offermatch.services.clustering.graph import SAME_GTIN, SAME_PICTURE
from offermatch.services.clustering.parameters import NOTABLE_DENSITY, PLAUSIBLE
from offermatch.services.clustering.shops import add_counts, count_shops, repeats_its_shop, shop_penalty
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.deciding.sameness import reads_the_same
from offermatch.services.domain.offers import Profile, StoredOffer, embeddings_of
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.scoring.image_embeddings import is_tuned
from offermatch.services.scoring.rarity import Value
from offermatch.services.scoring.scorer import Candidate, Scorer
from offermatch.services.scoring.statistics import Statistics

Rows = Mapping[str, Sequence[Candidate]]  # by the key of an offer in the neighbourhood


@dataclass
class EdgeWriter:
    around: Neighbourhood
    scorer: Scorer
    statistics: Statistics
    common: Collection[Value] = ()

    def current(self, rows: Rows) -> Rows:
        """Less the candidates that the batch has since changed or removed. The plausible ones are included."""
        around, kept = self.around, {}
        named = {id(each.profile): each.profile for row in rows.values() for each in row}
        keys = {identity: profile.key for identity, profile in named.items() if self._is_current(profile)}
        for key, row in rows.items():
            found = {keys.get(id(each.profile)): each for each in reversed(row)}
            found.pop(None, None)
            kept[key] = list(found.values())[::-1]
        every = chain.from_iterable(kept.values())
        around.include([each.profile.key for each in every if each.log_odds > PLAUSIBLE or each.evidence])
        around.unit.graph.recall(keys.values())
        return kept

    def add_arrivals(self, rows: Rows) -> None:
        around, unit = self.around, self.around.unit
        profiles = list(map(around.offers.__getitem__, rows))
        flags = list(map(around.judge.flags, profiles, rows.values()))
        counted = count_shops(
            [each.offer.shop for each in profiles], list(map(repeats_its_shop, profiles, rows.values(), flags))
        )
        add_counts(unit.changes.shops, counted)
        add_counts(totals := unit.shop_counts(counted), unit.changes.shops)
        for profile, row, marks in zip(profiles, rows.values(), flags, strict=True):
            unit.graph.vertices[profile.key].shop_penalty = shop_penalty(totals[profile.offer.shop])
            self._connect(profile, row, marks)
        self._discount_common_values(rows)
        self._follow_densities(rows)

    def replace(self, rows: Rows) -> None:
        """In place of any edges that the same pairs had."""
        graph = self.around.unit.graph
        for key, row in rows.items():
            own = self.around.offers[key]
            others = [graph.vertices[each.profile.key] for each in row if each.profile.key in graph.vertices]
            graph.disconnect(key, {each.node for each in others})
            self.around.touch([each.key for each in others if graph.disconnect(each.key, [graph.vertices[key].node])])
            self._connect(own, row, self.around.judge.flags(own, row))

    def complete(self) -> None:
        """Each member needs edges to most of its product's first offers, or the product would fall apart."""
        around, graph, pairs = self.around, self.around.unit.graph, []
        for product_id in sorted(around.incomplete):
            members = [each for each in around.unit.members(product_id) if each.key in around.offers]
            members.sort(key=lambda each: (each.entry is None, graph.vertices[each.key].node))
            known = {each.key: {edge[0] for edge in graph.edges(each.key)} for each in members}
            for at, own in enumerate(members):
                firsts, node = members[: min(at, REPRESENTATIVES)], graph.vertices[own.key].node
                unscored = [
                    each
                    for each in firsts
                    if node not in known[each.key] and graph.vertices[each.key].node not in known[own.key]
                ]
                if 2 * len(unscored) > len(firsts) and not around.is_block(own):
                    pairs += [(own.key, each.key) for each in unscored]
        around.incomplete.clear()
        self._score_again(pairs)

    def score_between(self, product_ids: Collection[str]) -> None:
        """Products that were adopted apart have no edges between them."""
        around = self.around
        firsts = [
            sorted(each.key for each in around.unit.members(product_id) if each.key in around.offers)[:REPRESENTATIVES]
            for product_id in sorted(product_ids)
        ]
        self._score_again([pair for ours, theirs in combinations(firsts, 2) for pair in product(ours, theirs)])

    def _is_current(self, profile: Profile) -> bool:
        now = self.around.offers.get(profile.key) or self.around.unit.offers.get(profile.key)
        return now is not None and (
            now.extraction is profile.extraction or reads_the_same(now.extraction, profile.extraction)
        )

    def _connect(self, own: Profile, row: Sequence[Candidate], flags: Sequence[int]) -> None:
        around = self.around
        around.touched.update([own.key], around.unit.graph.connect(own, row, flags, around.judge.stamp))

    def _discount_common_values(self, rows: Rows) -> None:
        """The first holders of a placeholder were scored before it was known for one."""
        shared = [each for row in rows.values() for each in row if each.common]
        self.common = {*self.common, *(value for each in shared for value in each.common)}
        holders, seen = {each.profile.key for each in shared}, set[str]()
        while holders := holders - seen:
            seen |= holders
            holders = self.rescore(holders, SAME_GTIN | SAME_PICTURE)
            read = {key: self.around.offers[key].extraction for key in holders}
            holders = {key for key, each in read.items() if each.gtin in self.common or each.picture in self.common}

    def _follow_densities(self, rows: Rows) -> None:
        """An early picture was scored before its nearest others had come."""
        around = self.around
        seen = {key: around.offers[key] for key in rows if is_tuned(around.offers[key].extraction)}
        near = {each.profile.key for key in seen for each in rows[key]} - seen.keys()
        stored = [each for key in sorted(near) if (each := around.unit.offers.get(key))]
        if stored:
            densities = densities_among(embeddings_of([each.extraction for each in (*seen.values(), *stored)]))
            changed = [
                each.key
                for each, density in zip(stored, densities[len(seen) :].tolist(), strict=True)
                if self._raise_density(each, density)
            ]
            self.rescore(changed)

    def _raise_density(self, stored: StoredOffer, density: float) -> bool:
        embedding = stored.extraction.embedding
        if not embedding or density <= (embedding.density or 0.0) + NOTABLE_DENSITY:
            return False
        stored.extraction = replace(stored.extraction, embedding=replace(embedding, density=density))
        self.around.unit.keep(stored)
        return True

    def rescore(self, keys: Collection[str], flags: int = 0) -> set[str]:
        """Their edges or, with `flags`, those that have one of them. Returns the offers at the far ends."""
        around, graph = self.around, self.around.unit.graph
        around.include(keys)
        wanted = [(key, edge[0]) for key in sorted(keys) for edge in graph.edges(key) if edge[3] & flags or not flags]
        graph.recall_nodes([node for _, node in wanted])
        around.include([graph.keys[node] for _, node in wanted if node in graph.keys])
        pairs = {
            frozenset(pair): pair
            for key, node in wanted
            if (pair := (key, graph.keys.get(node, "")))[1] in around.offers
        }
        self._score_again(list(pairs.values()))
        return {key for pair in pairs for key in pair}

    def _score_again(self, pairs: Sequence[tuple[str, str]]) -> None:
        offers, rows = self.around.offers, dict[str, list[Candidate]]()
        scored = self.scorer.score([(offers[own], offers[other]) for own, other in pairs], self.statistics, self.common)
        for (own, _), candidate in zip(pairs, scored, strict=True):
            rows.setdefault(own, []).append(candidate)
        self.replace(rows)
