"""Forward-backward for a batch of linear-chain CRFs with BIO labels.

Label 0 is O; the name in slot `s` begins with label `2s + 1` and goes on with `2s + 2`.
"""

from typing import NamedTuple

import numpy as np

from offermatch.services.attributes.tagging.arrays import Floats, Ints
from offermatch.services.attributes.tagging.tokens import MAX_VALUE_TOKENS, Layout

MIN_PROBABILITY = 0.03
_TINY = np.float32(1e-30)


class Guesses(NamedTuple):
    start: Ints
    length: Ints
    slot: Ints
    probability: Floats


class Lattice:
    """Takes potentials, not scores: a row a token, and a matrix of transitions a title."""

    def __init__(self, layout: Layout, emissions: Floats, transitions: Floats) -> None:
        self._layout, self._transitions = layout, transitions
        # With the longest title first, the titles that reach a position are a slice, and so are their tokens.
        titles = np.argsort(-layout.lengths, kind="stable")
        moves = transitions[titles]
        counts = np.bincount(layout.before)
        starts = np.cumsum(counts) - counts
        packed = starts[layout.before] + np.argsort(titles)[layout.title]
        forward = np.empty_like(emissions)
        forward[packed] = emissions
        forward[: counts[0], 2::2] = 0
        arriving, backward = forward.copy(), np.ones_like(forward)
        ones = np.ones((emissions.shape[1], 1), np.float32)
        steps = list(zip(starts.tolist(), counts.tolist(), strict=True))
        for position, (at, count) in enumerate(steps):
            here = forward[at : at + count]
            if position:
                last = steps[position - 1][0]
                here *= (forward[last : last + count, None] @ moves[:count])[:, 0]
            scale = 1 / (here @ ones + _TINY)
            here *= scale
            arriving[at : at + count] *= scale
        for (at, count), (last, _) in zip(steps[:0:-1], steps[-2::-1], strict=True):
            arriving[at : at + count] *= backward[at : at + count]
            np.matmul(moves[:count], arriving[at : at + count, :, None], out=backward[last : last + count, :, None])
        self._packed, self._forward, self._backward, self._arriving = packed, forward, backward, arriving
        self.marginals: Floats = (forward * backward).take(packed, axis=0)

    def expected_transitions(self) -> Floats:
        layout = self._layout
        token = np.flatnonzero(layout.before)
        shape = (2, len(layout.lengths), layout.lengths.max(), self.marginals.shape[1])
        source, target = np.zeros(shape, np.float32)
        source[layout.title[token], layout.before[token]] = self._forward[self._packed[token - 1]]
        target[layout.title[token], layout.before[token]] = self._arriving[self._packed[token]]
        expected: Floats = (source.transpose(0, 2, 1) @ target) * self._transitions
        return expected

    def guesses(self) -> Guesses:
        """Every likely span, with the exact probability that it starts and ends where it does."""
        start, slot = np.nonzero(self.marginals[:, 1::2] > MIN_PROBABILITY)
        label = 2 * slot + 1
        reached = self.marginals[start, label]
        found = []
        for length in range(1, MAX_VALUE_TOKENS + 1):
            last, inside = start + length - 1, 2 * slot + 2
            room = self._layout.after[last] > 0
            onward = self._transitions[self._layout.title[last], label, inside] * room
            onward *= self._arriving[self._packed[last + room], inside]
            longer = reached * onward / (self._backward[self._packed[last], label] + _TINY)
            ends, goes_on = reached - longer > MIN_PROBABILITY, longer > MIN_PROBABILITY
            found.append((start[ends], np.full(ends.sum(), length), slot[ends], (reached - longer)[ends]))
            start, slot, label, reached = start[goes_on], slot[goes_on], inside[goes_on], longer[goes_on]
            if not len(start):
                break
        return Guesses(*map(np.concatenate, zip(*found, strict=True)))
