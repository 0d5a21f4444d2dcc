"""Pool the dictionary's matches and the CRF's guesses, with the evidence for each."""

from typing import NamedTuple

import numpy as np

from offermatch.services.attributes.tagging.arrays import Floats, Ints, Weights, mix, runs
from offermatch.services.attributes.tagging.crf import bag, build_lattice, encode
from offermatch.services.attributes.tagging.dictionary import Matches
from offermatch.services.attributes.tagging.features import Rows
from offermatch.services.attributes.tagging.lattice import Guesses
from offermatch.services.attributes.tagging.schema import MAX_NAMES, Schema
from offermatch.services.attributes.tagging.shapes import Shapes
from offermatch.services.attributes.tagging.tokens import Tokens

MIN_RATE = 0.03


class Candidates(NamedTuple):
    """One entry for each different value of a name in a title. Rivals are adjacent."""

    title: Ints
    name: Ints
    start: Ints
    length: Ints
    ending: Ints
    evidence: Floats  # the first column is the chance of being right, before any learning

    @property
    def contest(self) -> Ints:
        return self.title * MAX_NAMES + self.name


def propose(
    crf: Weights, schema: Schema, shapes: Shapes, tokens: Tokens, categories: Ints, rows: Rows, matches: Matches
) -> Candidates:
    sums = bag(rows, np.ones(rows.shape, np.float32), len(crf["embeddings"]))
    states, _ = encode(crf, tokens, sums @ crf["embeddings"])
    present, kinds = np.unique(categories, return_inverse=True)
    lattice = build_lattice(crf, tokens, states, schema.slots[present], kinds)
    guesses = lattice.guesses()
    guessed_names = schema.slots[categories[tokens.title[guesses.start]], guesses.slot]
    usual = shapes.allow(tokens, guessed_names, guesses.start, guesses.length)
    guesses, guessed_names = Guesses._make(column[usual] for column in guesses), guessed_names[usual]

    rate = matches.rate
    likely = np.flatnonzero(rate > MIN_RATE)
    start = np.concatenate([guesses.start, matches.start[likely]])
    length = np.concatenate([guesses.length, matches.length[likely]])
    name = np.concatenate([guessed_names, matches.name[likely]])
    support = np.zeros((len(start), 7), np.float32)
    support[: len(guessed_names), 0] = guesses.probability
    support[len(guessed_names) :, 1:] = np.column_stack([rate, matches.ending, matches.counts])[likely]

    # Repeats of one value in a title become one candidate.
    contest, phrase = tokens.title[start] * MAX_NAMES + name, tokens.phrases(start, length)
    value = contest << 32 | mix(phrase, 0) & 0xFFFFFFFF
    order = np.argsort(value, kind="stable")
    opens, _ = runs(value[order])
    first = order[opens]
    start, length, name = start[first], length[first], name[first]
    probability, rate, ending, *counts = np.maximum.reduceat(support[order], opens).T
    total = np.add.reduceat(support[order, 0], opens)

    title, last = tokens.title[start], start + length - 1
    opens, run = runs(contest[first])
    outside = np.cumsum(lattice.marginals[:, 0], dtype=np.float64)
    evidence = [
        np.maximum(probability, rate),
        probability,
        np.log(probability + 0.01) / 2,
        total,
        rate,
        np.log(rate + 0.01) / 2,
        *(np.log1p(count) / 2 for count in counts),
        counts[0] / (counts[1] + 1),
        np.maximum.reduceat(probability, opens)[run],
        np.add.reduceat(total, opens)[run],
        np.maximum.reduceat(rate, opens)[run],
        np.minimum.reduceat(start, opens)[run] == start,
        np.maximum.reduceat(length * (rate > 0), opens)[run] > length,
        (outside[last] - outside[start] + lattice.marginals[start, 0]) / length,
        (schema.slots[categories[title]] == name[:, None]).any(axis=1),
        np.log(length),
        np.log1p(tokens.before[start]) / 2,
        tokens.before[start] == 0,
        tokens.after[last] == 0,
        ending > 0,
    ]
    return Candidates(title, name, start, length, ending.astype(np.int64), np.array(evidence, np.float32).T)
