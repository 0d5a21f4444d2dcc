"""What the audit knows of some products: their offers, the nearest in other products, and how they all score."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from offermatch.services.candidates.exact import LEAST_COSINE, PER_KEY
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.domain.offers import StoredOffer, unpack_vectors
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.review.picture_search import PictureSearch
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.image_embeddings import embedding_log_odds
from offermatch.services.scoring.scorer import HOPELESS, Candidate

SEARCHED = 20  # an offer's own product takes many of the places
OUTSIDERS = 6
RIVALS = 2
MATES = 12
ALIKE = 2.0  # log-odds from pictures that are worth a question, whatever the titles say
PLAIN_PRODUCTS = 4  # that look alike, from which a picture shows only a kind of thing

Score = Callable[[Sequence[Pair]], list[Candidate]]


@dataclass
class Survey:
    catalog: Catalog
    index: VectorIndex
    picture_searches: Sequence[PictureSearch]
    score: Score
    members: dict[str, list[StoredOffer]] = field(default_factory=dict)  # representatives first; of a rival, only those
    products: dict[str, ProductSummary] = field(default_factory=dict)
    outsiders: dict[str, list[StoredOffer]] = field(default_factory=dict)  # for each offer, the nearest elsewhere
    rivals: dict[str, list[str]] = field(default_factory=dict)  # for each offer, the products that it fits next
    lookalikes: dict[str, StoredOffer | None] = field(default_factory=dict)  # and the one that its picture points to
    _scores: dict[tuple[str, str], Candidate] = field(default_factory=dict)

    def take(self, product_ids: Collection[str]) -> list[str]:
        """Returns those of them that have offers."""
        self._add(self.catalog.members(product_ids, None).values())
        surveyed, offers = list(self.members), [each for members in self.members.values() for each in members]
        if offers:
            self.outsiders = dict(zip((each.key for each in offers), self._outsiders(offers), strict=True))
            self.score_all((own, other) for own in offers for other in (*self.mates(own), *self.outsiders[own.key]))
            for own in offers:
                best_first = sorted(self.outsiders[own.key], key=lambda each: -self(own, each).log_odds)
                plausible = [each for each in best_first if self(own, each).log_odds > HOPELESS]
                self.rivals[own.key] = list(dict.fromkeys(each.product_id for each in plausible))[:RIVALS]
                self.lookalikes[own.key] = self._lookalike(own)
            rivals = {each for row in self.rivals.values() for each in row}
            rivals |= {each.product_id for each in self.lookalikes.values() if each}
            self._add(self.catalog.representatives_of(rivals - self.members.keys()).values())
            self.products = self.catalog.products(self.members)
            for row in self.rivals.values():  # a worker may have merged one away meanwhile
                row[:] = filter(self.members.__contains__, row)
            self.score_all((own, each) for own in offers for one in self.rivals[own.key] for each in self.sample(one))
        return surveyed

    def __call__(self, own: StoredOffer, other: StoredOffer) -> Candidate:
        return self._scores[own.key, other.key]

    def sample(self, product_id: str) -> list[StoredOffer]:
        return self.members[product_id][:REPRESENTATIVES]

    def mates(self, own: StoredOffer) -> list[StoredOffer]:
        return [each for each in self.members[own.product_id][: MATES + 1] if each.key != own.key][:MATES]

    def fit(self, own: StoredOffer, others: Sequence[StoredOffer]) -> float:
        return fmean(self(own, each).log_odds for each in others)

    def graph(self, judge: Judge) -> tuple[OfferGraph, dict[str, int]]:
        """Of all the pairs that have been scored among the members, with each member's node."""
        offers = [each for members in self.members.values() for each in members]
        nodes = {each.key: node for node, each in enumerate(offers)}
        scored = {
            (nodes[own], nodes[other]): each
            for (own, other), each in self._scores.items()
            if nodes.get(own, -1) > nodes.get(other, len(nodes))
        }
        return OfferGraph.of(offers, list(scored), list(scored.values()), judge), nodes

    def likeness(self, own: StoredOffer, other: StoredOffer) -> float:
        """Log-odds from their pictures alone. Among a whole catalog's, hashes that are only near meet by chance."""
        scored = self(own, other)
        if "similar_picture" in scored.evidence:
            return embedding_log_odds(replace(own.extraction, picture=None), other.extraction)
        return scored.embedding + EvidenceWeights().same_picture * ("same_picture" in scored.evidence)

    def score_all(self, wanted: Iterable[tuple[StoredOffer, StoredOffer]]) -> None:
        unscored = (pair for pair in wanted if (pair[0].key, pair[1].key) not in self._scores)
        pairs = list({frozenset((own.key, other.key)): (own, other) for own, other in unscored}.values())
        for (own, other), scored in zip(pairs, self.score(pairs), strict=True):
            self._scores[own.key, other.key] = scored
            self._scores[other.key, own.key] = replace(scored, profile=own)

    def _lookalike(self, own: StoredOffer) -> StoredOffer | None:
        """None if it looks like many products: then it shows a placeholder, or only a kind of thing."""
        alike = [each for each in self.outsiders[own.key] if self.likeness(own, each) >= ALIKE]
        plain = len({own.product_id, *(each.product_id for each in alike)}) >= PLAIN_PRODUCTS
        return None if plain else max(alike, key=lambda each: self.likeness(own, each), default=None)

    def _add(self, offers: Iterable[StoredOffer]) -> None:
        for stored in sorted(offers, key=lambda each: (each.entry is None, each.entry or 0)):
            self.members.setdefault(stored.product_id, []).append(stored)

    def _outsiders(self, offers: Sequence[StoredOffer]) -> list[list[StoredOffer]]:
        cosines, entries = self.index.search(unpack_vectors([each.vector for each in offers]), SEARCHED)
        near = [row[close].tolist() for row, close in zip(entries, cosines >= LEAST_COSINE, strict=True)]
        holders = self.catalog.entries_with({key for each in offers for key in each.extraction.keys}, PER_KEY)
        keyed = [[entry for key in each.extraction.keys for entry in holders.get(key, ())] for each in offers]
        pictured = [search([each.extraction for each in offers], SEARCHED) for search in self.picture_searches]
        ways = (near, keyed, *pictured)
        known = self.catalog.representatives({entry for rows in ways for row in rows for entry in row})

        def outside(own: StoredOffer, row: Sequence[int]) -> list[StoredOffer]:
            found = filter(None, map(known.get, row))
            return [each for each in found if each.product_id != own.product_id and each.key != own.key][:OUTSIDERS]

        return [[each for rows in ways for each in outside(own, rows[at])] for at, own in enumerate(offers)]
