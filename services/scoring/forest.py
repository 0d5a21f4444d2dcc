"""LightGBM's trees, read from its text and walked by many pairs at once."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from offermatch.services.loops import loop
from offermatch.services.scoring.terms import Indices, Mask, bounds_of

_PAIRS_AT_ONCE = 512  # their columns stay in the processor's cache
_DEFAULT_LEFT, _KNOWS_NAN = 2, 8  # bits of a node's decision type


class Forest(NamedTuple):
    """Within a tree, a child follows its parent, and leaf `n` is named `~n`."""

    nodes: Indices  # the bounds of each tree
    leaves: Indices
    features: Indices
    thresholds: NDArray[np.float32]
    nan_goes_right: Mask
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    values: NDArray[np.float64]

    @classmethod
    def read(cls, text: str) -> Self:
        blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [dict(line.split("=") for line in block.splitlines()[1:] if line) for block in blocks]

        def parts(name: str) -> list[list[str]]:
            return [tree[name].split() for tree in trees]

        def column(name: str, kind: type) -> NDArray[Any]:
            return np.array([each for part in parts(name) for each in part], float).astype(kind)

        exact, kinds = np.clip(column("threshold", float), -1e38, 1e38), column("decision_type", int)
        narrow = exact.astype(np.float32)
        return cls(
            bounds_of(parts("threshold")),
            bounds_of(parts("leaf_value")),
            column("split_feature", np.int64),
            np.where(narrow > exact, np.nextafter(narrow, np.float32(-np.inf)), narrow),
            np.where(kinds & _KNOWS_NAN, kinds & _DEFAULT_LEFT == 0, exact < 0),  # elsewhere it counts as zero
            column("left_child", np.int32),
            column("right_child", np.int32),
            column("leaf_value", float),
        )


def feature_names(text: str) -> list[str]:
    return text.partition("\nfeature_names=")[2].partition("\n")[0].split()


@loop
def walk(forest: Forest, columns: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each pair's sum of leaves. All pairs pass every node, so that several go in one instruction."""
    scores = np.zeros(columns.shape[1])
    for start in range(0, len(scores), _PAIRS_AT_ONCE):
        sums = scores[start : start + _PAIRS_AT_ONCE]
        places = np.empty(len(sums), np.int32)
        for tree in range(len(forest.nodes) - 1):
            first, last = forest.nodes[tree], forest.nodes[tree + 1]
            places[:] = 0 if last > first else ~0
            for node in range(first, last):
                column, threshold = columns[forest.features[node]][start:], forest.thresholds[node]
                here, nan_goes_right = np.int32(node - first), forest.nan_goes_right[node]
                left, right = forest.left[node], forest.right[node]
                for pair in range(len(places)):
                    value, place = column[pair], places[pair]
                    child = right if (value > threshold) | (nan_goes_right & (value != value)) else left
                    places[pair] = child if place == here else place
            values = forest.values[forest.leaves[tree] :]
            for pair in range(len(places)):
                sums[pair] += values[~places[pair]]
    return scores
