"""The optimiser of both small networks."""

import numpy as np

from offermatch.services.attributes.tagging.arrays import Floats, Ints, Weights


class Adam:
    """Changes the weights in place, at a rate that warms up and then falls to zero over the given steps."""

    def __init__(self, weights: Weights, rate: float, steps: int, decay: float) -> None:
        self._weights, self._rate, self._steps, self._decay = weights, rate, steps, decay
        self._moments = {key: (np.zeros_like(value), np.zeros_like(value)) for key, value in weights.items()}
        self._done = 0

    def step(self, gradients: Weights, rows: dict[str, Ints] | None = None) -> None:
        """`rows` names the weights whose gradient covers only some rows."""
        self._done += 1
        rate = self._rate * min(self._done / 20, 1 - (self._done - 1) / self._steps)
        for key, gradient in gradients.items():
            self._move(key, (rows or {}).get(key, slice(None)), gradient, rate)

    def _move(self, key: str, at: Ints | slice, gradient: Floats, rate: float) -> None:
        means, squares = self._moments[key]
        means[at] = mean = 0.9 * means[at] + 0.1 * gradient
        squares[at] = square = 0.99 * squares[at] + 0.01 * gradient * gradient + 1e-10
        weight = self._weights[key]
        weight[at] = weight[at] * (1 - rate * self._decay) - rate * mean / np.sqrt(square)
