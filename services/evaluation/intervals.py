"""Ratios with 95% confidence intervals, from a bootstrap that draws true products whole."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import sparse

RESAMPLES = 1_000
_SEED = 0
_DRAWS_AT_ONCE = 2_000_000

Codes = NDArray[np.int64]
Floats = NDArray[np.float64]


class Shares(NamedTuple):
    """What each offer or pair adds to a measure's numerator and denominator."""

    earned: NDArray[Any]
    possible: NDArray[Any]


class Estimate(Struct):
    value: float
    low: float
    high: float


def codes(values: Iterable[Hashable]) -> Codes:
    """Numbered from 0, in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int64)


def mean_of(values: NDArray[Any]) -> Shares:
    return Shares(values, np.ones(len(values)))


def resample(measures: Sequence[Shares], clusters: Codes, groups: Codes) -> Floats:
    """Ratios by draw, group and measure; NaN where nothing was possible.

    Draw 0 is the data as it is, and the last group is the whole. Measures share draws, so differences are paired.
    """
    cluster_count, group_count = int(clusters.max()) + 1, int(groups.max()) + 1
    shape = (group_count, cluster_count)
    totals = sparse.vstack(
        [sparse.csr_array((side.astype(float), (groups, clusters)), shape) for each in measures for side in each]
    )
    random, at_once = np.random.default_rng(_SEED), max(1, _DRAWS_AT_ONCE // cluster_count)
    sums = [totals @ np.ones((cluster_count, 1))]
    for start in range(0, RESAMPLES, at_once):
        draws = random.integers(cluster_count, size=(min(at_once, RESAMPLES - start), cluster_count))
        sums.append(totals @ np.stack([np.bincount(draw, minlength=cluster_count) for draw in draws], 1, dtype=float))
    sides = np.hstack(sums).reshape(len(measures), 2, group_count, -1)
    sides = np.concatenate([sides, sides.sum(2, keepdims=True)], 2)
    with np.errstate(invalid="ignore"):
        ratios: Floats = sides[:, 0] / sides[:, 1]
    return ratios.T


def estimate(draws: Floats) -> Estimate | None:
    if np.isnan(draws[0]):
        return None
    return Estimate(*(round(float(each), 4) + 0.0 for each in (draws[0], *np.nanpercentile(draws, [2.5, 97.5]))))
