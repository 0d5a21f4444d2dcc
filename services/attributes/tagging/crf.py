"""The CRF's scores: a token's features are embedded and summed, then convolutions bring in its neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offermatch.services.attributes.tagging.arrays import Floats, Ints, Weights, floats
from offermatch.services.attributes.tagging.lattice import Lattice
from offermatch.services.attributes.tagging.tokens import Layout

WIDTH = 48
DILATIONS = (1, 2)


class Layer(NamedTuple):
    """What the gradient needs from a convolution."""

    neighbours: Ints
    windows: Floats
    output: Floats


def initial_weights(features: int, names: int, random: np.random.Generator) -> Weights:
    labels = 2 * names + 1
    weights = {
        "embeddings": random.normal(0, 0.05, (features, WIDTH)),
        "labels": random.normal(0, 0.05, (WIDTH, labels)),
        "transitions": np.zeros((labels, labels)),
    }
    for depth in range(len(DILATIONS)):
        weights[f"convolution{depth}"] = random.normal(0, (3 * WIDTH) ** -0.5, (3 * WIDTH, WIDTH))
    return {key: floats(value) for key, value in weights.items()}


def bag(rows: NDArray[np.integer], strengths: Floats, features: int) -> csr_array:
    """The matrix that sums each token's embeddings."""
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
    return csr_array((strengths.ravel(), rows.astype(np.int32).ravel(), starts), shape=(len(rows), features))


def encode(
    weights: Weights, layout: Layout, states: Floats, dropout: Callable[[Floats], Floats] = lambda states: states
) -> tuple[Floats, list[Layer]]:
    layers = []
    token = np.arange(len(states))
    for depth, reach in enumerate(DILATIONS):
        left = np.where(layout.before >= reach, token - reach, -1)
        neighbours = np.column_stack([left, token, np.where(layout.after >= reach, token + reach, -1)])
        window = windows(states, neighbours)
        output = dropout(np.maximum(window @ weights[f"convolution{depth}"], 0))
        layers.append(Layer(neighbours, window, output))
        states = states + output
    return states, layers


def windows(states: Floats, neighbours: Ints) -> Floats:
    """Each token's neighbours side by side, with zeros past the ends of its title."""
    window = states.take(neighbours, axis=0, mode="wrap")
    window[neighbours < 0] = 0
    return window.reshape(len(states), -1)


def slot_labels(slots: Ints) -> Ints:
    """The model's label behind each of a title's own. An empty slot gets 0, and is closed by `build_lattice`."""
    labels = np.zeros((len(slots), 2 * slots.shape[1] + 1), np.int64)
    labels[:, 1::2] = np.maximum(2 * slots + 1, 0)
    labels[:, 2::2] = 2 * slots + 2
    return labels


def build_lattice(weights: Weights, layout: Layout, states: Floats, slots: Ints, kinds: Ints) -> Lattice:
    """`slots` has a row of names for each kind of title, and `kinds` says which is each title's."""
    labels = slot_labels(slots)
    label = np.arange(labels.shape[1])
    scores = states @ weights["labels"]
    kind = kinds[layout.title]
    scores = scores.take(labels.take(kind, axis=0) + np.arange(0, scores.size, scores.shape[1])[:, None])
    # Scores count from O, and are bounded so that float32 potentials neither overflow nor all vanish.
    emissions = np.exp(np.clip(scores - scores[:, :1], -25, 25))
    emissions *= floats((labels > 0) | (label == 0)).take(kind, axis=0)
    slot = (label + 1) // 2
    legal = (label % 2 == 1) | (label == 0) | (slot[:, None] == slot)
    transitions = np.exp(weights["transitions"][labels[:, :, None], labels[:, None, :]]) * legal
    return Lattice(layout, emissions, transitions[kinds])
