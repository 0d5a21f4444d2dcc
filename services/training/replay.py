"""Labelled offers' edges, clustered again and again to see what a link model or a threshold would give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from offermatch.services.candidates.exact import NEAREST
from offermatch.services.clustering.clusters import APART, cluster
from offermatch.services.clustering.graph import Edges, Graph
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.policy import Policy
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.scoring.scorer import Candidate
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.logistic import Floats

COPIED, USUAL_COPIES = 0.15, 5  # the share of offers that others copy, and how many do
EQUAL_TITLES = 0.3  # the best of the true edges, which score as equal titles do


class Outcome(NamedTuple):
    """Counts, so that the outcomes of several catalogs add up."""

    offers: float
    f1_total: float
    right: float
    matches: float
    found: float
    findable: float
    asked: Floats  # the log-odds of each question

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        *counts, asked = zip(*parts, strict=True)
        offers, f1_total, right, matches, found, findable = map(sum, counts)
        return cls(offers, f1_total, right, matches, found, findable, np.concatenate(asked))

    @property
    def mean_f1(self) -> float:
        return self.f1_total / self.offers

    @property
    def precision(self) -> float:
        return self.right / self.matches if self.matches else 1.0

    @property
    def recall(self) -> float:
        return self.found / self.findable if self.findable else 1.0


@dataclass(frozen=True)
class Replay:
    matrix: FeatureMatrix
    offers: OfferGraph
    products: Indices

    @classmethod
    def of(cls, matrix: FeatureMatrix, scored: Sequence[Candidate], judge: Judge) -> Self:
        pairs = list(zip(matrix.left.tolist(), matrix.right.tolist(), strict=True))
        offers = OfferGraph.of(matrix.profiles, pairs, scored, judge, len(matrix.dataset.pairs))
        return cls(matrix, offers, matrix.dataset.products())

    def dealt(self, parts: int, with_shops: bool = True) -> Self:
        """Into catalogs that know nothing of one another, as while most rivals are yet to come."""
        edges, whole = self.offers.edges, self.offers.graph
        part = np.random.default_rng(parts).integers(parts, size=len(self.products))
        kept = Edges._make(column[part[edges.left] == part[edges.right]] for column in edges)
        graph = Graph.of(kept, whole.shops if with_shops else np.arange(len(part)), whole.shop_penalties)
        return replace(self, offers=replace(self.offers, graph=graph, edges=kept))

    def copied(self) -> Self:
        """As where many small shops copy one title. A copy has its original's edges, and sure ones to the others."""
        edges, whole, random = self.offers.edges, self.offers.graph, np.random.default_rng(1)
        equal = edges.log_odds[self.products[edges.left] == self.products[edges.right]]
        equal = equal[equal >= np.quantile(equal, 1 - EQUAL_TITLES)]
        originals, rows = list(range(len(self.products))), list(zip(*edges, strict=True))
        for original in np.flatnonzero(random.random(len(self.products)) < COPIED).tolist():
            copies, own = [original], range(whole.starts[original], whole.starts[original + 1])
            known = [(whole.others[at], whole.log_odds[at], whole.flags[at]) for at in own]
            known.sort(key=lambda each: -each[1])
            score = random.choice(equal)
            for _ in range(random.geometric(1 / USUAL_COPIES)):
                near = [*((each, score, 0) for each in copies[:REPRESENTATIVES]), *known]
                found = min(len(copies) + int(random.integers(2 * NEAREST)), NEAREST)
                rows += [(len(originals), *each) for each in near[:found]]
                copies.append(len(originals))
                originals.append(original)
        shops = np.append(whole.shops, np.arange(len(self.products), len(originals)))
        graph = Graph.of(more := Edges._make(map(np.array, zip(*rows, strict=True))), shops)
        return replace(self, offers=replace(self.offers, graph=graph, edges=more), products=self.products[originals])

    def examples(self, model: LinkModel, policy: Policy) -> tuple[Floats, Floats]:
        """The features of each link that this model scores on its way, and how true the link is."""
        if self.matrix.dataset.labels:
            table = cluster(self.offers.graph, model, policy, labels=self.products).examples
            return table[:, :-3], table[:, -3]
        known = {(max(pair), min(pair)): same for *pair, same in self.matrix.dataset.pairs}
        table = cluster(self.offers.graph, model, APART, labels=self.products).examples
        answers = np.array([known.get(tuple(ends), np.nan) for ends in table[:, -2:].tolist()], float)
        return table[answers >= 0, :-3], answers[answers >= 0]

    def outcome(self, model: LinkModel, policy: Policy) -> Outcome:
        if not self.matrix.dataset.labels:
            return self._of_pairs(model, policy)
        clusters = cluster(self.offers.graph, model, policy, conflicts_within=self.offers.conflicts_within)
        measures = Grouping(self.products, np.unique(clusters.groups, return_inverse=True)[1]).measures()
        f1_total, offers, right, matches, found, findable = (
            float(np.sum(each)) for name in ("mean_f1", "precision", "recall") for each in measures[name]
        )
        asked = np.array([log_odds for _, log_odds in clusters.questions.values()])
        return Outcome(offers, f1_total, right, matches, found, findable, asked)

    def _of_pairs(self, model: LinkModel, policy: Policy) -> Outcome:
        pairs = np.array(self.matrix.dataset.pairs)
        links = cluster(self.offers.graph, model, APART).links.between(pairs[:, 0], pairs[:, 1])
        matched, answers = links.matched(policy), pairs[:, 2] > 0
        right, matches, findable = (float(each.sum()) for each in (matched & answers, matched, answers))
        f1 = 2 * right / max(matches + findable, 1)
        asked = links.log_odds[links.asked(policy) & ~matched]
        return Outcome(len(pairs), f1 * len(pairs), right, matches, right, findable, asked)
