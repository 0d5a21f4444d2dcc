"""Fits the regression with Adagrad. A feature has weights only for the classes in which it is commonest."""

import numpy as np
from scipy.sparse import csr_array

from offermatch.services.attributes.tagging.arrays import Floats, Ints, find, floats, ranges
from offermatch.services.categories.features import FEATURES, Sparse, weighted
from offermatch.services.categories.linear import Linear, softmax
from offermatch.services.categories.taxonomy import ROOT
from offermatch.services.domain.offers import Vectors

CLASSES_OF_A_FEATURE = 16
RATE, PICTURE_RATE, DAMPING = 1.0, 0.5, 0.001
FEWEST_PASSES, MOST_PASSES, ROWS_SEEN = 3, 20, 150_000
SHARPNESS = 1.5  # Adagrad stops short, and leaves the odds too even
_AT_ONCE = 32


def fit_linear(features: Sparse, nodes: Ints, pictures: Vectors | None = None) -> Linear:
    """A row whose node is the root is an example of none of the classes."""
    classes = np.setdiff1d(nodes, [ROOT])
    answers = find(classes, nodes)
    rarity = floats(1 + np.log((1 + len(nodes)) / (1 + np.bincount(features.indices, minlength=FEATURES))))
    rows, weights = weighted(features, rarity), _support(features[answers >= 0], answers[answers >= 0])
    dense = np.zeros((len(nodes), 0), np.float32) if pictures is None else pictures
    picture_weights = np.zeros((dense.shape[1], len(classes)), np.float32)
    squares, picture_squares = np.full_like(weights.data, DAMPING), np.full_like(picture_weights, DAMPING)
    pick = np.random.default_rng(0)
    for _ in range(np.clip(ROWS_SEEN // len(nodes), FEWEST_PASSES, MOST_PASSES)):
        for batch in np.array_split(pick.permutation(len(nodes)), -(-len(nodes) // _AT_ONCE)):
            cells, at, values = _touched(rows[batch], weights)
            logits = floats(np.bincount(cells, values * weights.data[at], len(batch) * len(classes)))
            logits, seen = logits.reshape(len(batch), -1), dense[batch]
            # The title and the picture each answer alone, since either may be missing or say nothing.
            errors = _errors(logits, answers[batch])
            gradient = values * errors.ravel()[cells]
            np.add.at(squares, at, gradient * gradient)
            np.add.at(weights.data, at, -RATE * gradient / np.sqrt(squares[at]))
            if seen.any():
                gradient = seen.T @ _errors(seen @ picture_weights, answers[batch])
                picture_squares += gradient * gradient
                picture_weights -= PICTURE_RATE * gradient / np.sqrt(picture_squares)
    return Linear(classes, rarity, weights * SHARPNESS, picture_weights)


def _errors(logits: Floats, answers: Ints) -> Floats:
    errors = softmax(logits)
    errors[np.arange(len(answers)), answers] -= answers >= 0
    return errors


def _support(features: Sparse, answers: Ints) -> Sparse:
    """The weights, all zero as yet."""
    members = csr_array((np.ones(len(answers), np.float32), (np.arange(len(answers)), answers)))
    counts = (features.T @ members).tocoo()
    order = np.lexsort((-counts.data / np.sqrt(np.bincount(answers))[counts.col], counts.row))
    rows, columns = counts.row[order], counts.col[order]
    kept = np.arange(len(rows)) - np.searchsorted(rows, rows) < CLASSES_OF_A_FEATURE
    return csr_array((np.zeros(kept.sum(), np.float32), (rows[kept], columns[kept])), counts.shape)


def _touched(rows: Sparse, weights: Sparse) -> tuple[Ints, Ints, Floats]:
    """For each weight that a row uses: the logit that it adds to, its own place, and the feature's value."""
    starts = weights.indptr[rows.indices]
    cell, at = ranges(starts, weights.indptr[rows.indices + 1] - starts)
    row = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))[cell]
    return row * weights.shape[1] + weights.indices[at], at, rows.data[cell]
