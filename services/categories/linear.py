"""A sparse softmax regression over the categories that have examples, and the subtrees that it is sure of."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from offermatch.services.attributes.tagging.arrays import Floats, Ints
from offermatch.services.categories.features import Sparse, weighted
from offermatch.services.categories.taxonomy import Taxonomy
from offermatch.services.domain.offers import Vectors

LEAST_SURE = 0.55
SURE_BELOW_THE_TOP = 0.75  # there, stopping early still leaves an answer


@dataclass(frozen=True)
class Linear:
    classes: Ints  # the node of each column
    rarity: Floats  # of each feature
    weights: Sparse  # features by classes
    picture_weights: Floats  # dimensions by classes; no rows if it learned from no pictures

    def probabilities(self, features: Sparse, pictures: Vectors | None) -> Floats:
        logits = (weighted(features, self.rarity) @ self.weights).toarray()
        if pictures is not None and pictures.shape[1] == len(self.picture_weights):
            logits += pictures @ self.picture_weights
        return softmax(logits)


def softmax(logits: Floats) -> Floats:
    """What a row lacks to one goes to "none of these", which wins where nothing speaks for any class."""
    highest = logits.max(axis=1, keepdims=True)
    odds = np.exp(logits - highest)
    probabilities: Floats = odds / (odds.sum(axis=1, keepdims=True) + 2 * logits.shape[1] * np.exp(-highest))
    return probabilities


class Subtrees:
    def __init__(self, taxonomy: Taxonomy, classes: Ints) -> None:
        lineages = [taxonomy.lineage(node) for node in classes.tolist()]
        self._nodes, columns = np.unique(np.concatenate(lineages), return_inverse=True)
        rows = np.repeat(np.arange(len(lineages)), list(map(len, lineages)))
        self._floors = np.where(np.array(taxonomy.parents)[self._nodes], SURE_BELOW_THE_TOP, 0)
        self._within = csr_array((np.ones(len(rows), np.float32), (rows, columns)))

    def deepest(self, probabilities: Floats, sure: float) -> list[int]:
        """Above a half, the nodes that are sure lie on one path, whose numbers rise."""
        is_sure = probabilities @ self._within > np.maximum(sure, self._floors)
        nodes: list[int] = (is_sure * self._nodes).max(axis=1).tolist()
        return nodes
