"""Measures of a final grouping. Each is spread over the offers, so that any part of them can be summed."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from offermatch.services.evaluation.intervals import Codes, Shares, codes, mean_of


class Grouping:
    """Products against labels. A cell is the offers that have both in common.

    `imported` marks the offers that were given their product. They earn nothing, but the others can link to them.
    """

    def __init__(self, labels: Codes, products: Codes, imported: NDArray[np.bool_] | None = None) -> None:
        self.labels, self.products = labels, products
        self.imported = np.zeros(len(labels), bool) if imported is None else imported
        self.cells = codes((products * len(labels) + labels).tolist())
        self.cell_size, self.label_size, self.product_size = (
            np.bincount(each)[each] for each in (self.cells, labels, products)
        )
        # Imported offers say what their product is, however many others join it.
        votes = np.where(
            self._has_imported(products), np.bincount(self.cells, self.imported)[self.cells], self.cell_size
        )
        most = np.zeros(len(labels))
        np.maximum.at(most, products, votes)
        self.leads = votes == most[products]  # the offer has its product's commonest label, or one of them

    def _has_imported(self, groups: Codes) -> NDArray[np.bool_]:
        return np.bincount(groups, self.imported)[groups] > 0

    def measures(self) -> dict[str, Shares]:
        # Of a product's n - 1 links, m - 1 are right. Labels that tie for commonest share them.
        right = self.leads * (self.cell_size - 1) / np.bincount(self.products, self.leads)[self.products]
        # Beside imported offers, each other offer is one whole link.
        joins, could_join = self._has_imported(self.products), self._has_imported(self.labels)
        right = np.where(joins, self.leads, right)
        return {
            "precision": Shares(right, np.where(joins, 1, 1 - 1 / self.product_size)),
            "recall": Shares(right, np.where(could_join, 1, 1 - 1 / self.label_size)),
            "mean_f1": mean_of(2 * self.cell_size / (self.product_size + self.label_size)),
        }

    def after_reviews(self, reviews: Iterable[tuple[int, int]]) -> "Grouping":
        """Each review is an offer and the product in question, which it joins if it has its commonest label."""
        leading = set(zip(self.products[self.leads].tolist(), self.labels[self.leads].tolist(), strict=True))
        merges = [(self.products[offer], other) for offer, other in reviews if (other, self.labels[offer]) in leading]
        return Grouping(self.labels, components(merges, len(self.labels))[self.products], self.imported)


def components(links: list[tuple[int, int]], size: int) -> Codes:
    """A number for each of `size` nodes, shared by those that links connect."""
    ends = np.array(links, np.int64).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), (size, size))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1], np.int64)
