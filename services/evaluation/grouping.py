"""Measures of a final grouping. Each is spread over the offers, so that any part of them can be summed."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from offermatch.services.evaluation.intervals import Codes, Shares, codes, mean_of


class Grouping:
    """Products against labels. A cell is the offers that have both in common."""

    def __init__(self, labels: Codes, products: Codes) -> None:
        self.labels, self.products = labels, products
        self.cells = codes((products * len(labels) + labels).tolist())
        self.cell_size, self.label_size, self.product_size = (
            np.bincount(each)[each] for each in (self.cells, labels, products)
        )
        largest = np.zeros(len(labels), np.int64)
        np.maximum.at(largest, products, self.cell_size)
        self.leads = self.cell_size == largest[products]  # the offer has its product's commonest label, or one of them

    def measures(self) -> dict[str, Shares]:
        # Of a product's n - 1 links, m - 1 are right. Labels that tie for commonest share them.
        right = self.leads * (self.cell_size - 1) / np.bincount(self.products, self.leads)[self.products]
        return {
            "precision": Shares(right, 1 - 1 / self.product_size),
            "recall": Shares(right, 1 - 1 / self.label_size),
            "mean_f1": mean_of(2 * self.cell_size / (self.product_size + self.label_size)),
        }

    def after_reviews(self, reviews: Iterable[tuple[int, int]]) -> "Grouping":
        """Each review is an offer and the product in question, which it joins if it has its commonest label."""
        leading = set(zip(self.products[self.leads].tolist(), self.labels[self.leads].tolist(), strict=True))
        merges = [(self.products[offer], other) for offer, other in reviews if (other, self.labels[offer]) in leading]
        return Grouping(self.labels, components(merges, len(self.labels))[self.products])


def components(links: list[tuple[int, int]], size: int) -> Codes:
    """A number for each of `size` nodes, shared by those that links connect."""
    ends = np.array(links, np.int64).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), (size, size))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1], np.int64)
