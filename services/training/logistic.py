"""Logistic regression that stays near a prior where the examples say little."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]
Weights = TypeVar("Weights", bound=msgspec.Struct)

MOST_STEPS = 80


def log_loss(log_odds: Floats, answers: NDArray[np.bool_]) -> Floats:
    losses: Floats = np.logaddexp(0, np.where(answers, -log_odds, log_odds))
    return losses


def fit_logistic(
    rows: Any,
    answers: NDArray[np.bool_],
    prior: Floats,
    pull: float,
    counts: Floats | float = 1,
    offsets: Floats | float = 0,
) -> Floats:
    """`rows` is dense or sparse. `counts` weighs each row, and `offsets` is log-odds that it has already."""

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_odds, drift = rows @ weights + offsets, weights - prior
        total = np.sum(counts * log_loss(log_odds, answers)) + pull * drift @ drift / 2
        return float(total), rows.T @ (counts * (expit(log_odds) - answers)) + pull * drift

    fitted: Floats = minimize(cost, prior, jac=True, method="L-BFGS-B", options={"maxiter": MOST_STEPS, "maxcor": 5}).x
    return fitted


def refitted(
    prior: Weights,
    rows: ArrayLike,
    answers: ArrayLike,
    pull: float,
    counts: Floats | float = 1,
    offsets: Floats | float = 0,
) -> Weights:
    """For a struct with a field for each column."""
    start = np.array(msgspec.structs.astuple(prior))
    table = np.array(rows, np.float64).reshape(-1, len(start))
    fitted = fit_logistic(table, np.array(answers, bool), start, pull, counts, offsets)
    return type(prior)(*fitted.round(3).tolist())
