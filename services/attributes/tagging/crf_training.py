"""Fit the CRF by maximum likelihood."""

import numpy as np

from offermatch.services.attributes.tagging.adam import Adam
from offermatch.services.attributes.tagging.arrays import Floats, Ints, Weights, floats, ranges
from offermatch.services.attributes.tagging.corpus import Corpus
from offermatch.services.attributes.tagging.crf import (
    WIDTH,
    bag,
    build_lattice,
    encode,
    initial_weights,
    slot_labels,
    windows,
)
from offermatch.services.attributes.tagging.features import LOOKUP, SPELLING, Rows
from offermatch.services.attributes.tagging.schema import MAX_TAGGED_NAMES, Schema
from offermatch.services.attributes.tagging.swapping import Labelled, swap_values
from offermatch.services.attributes.tagging.tokens import Layout

BATCH = 32
EPOCHS = 20
MIN_STEPS = 100
MAX_TOKENS = 700_000  # over all epochs: this is what bounds the time to fit
RATE = 0.005
DECAY = 0.1
FEATURE_DROPOUT = 0.25
DROPOUT = 0.3
WORD_DROPOUT = 0.2  # a whole word at once, as an unknown one would be
LOOKUP_DROPOUT = 0.4  # a whole title's dictionary matches


def fit_crf(corpus: Corpus, schema: Schema, rows: Rows, titles: Ints) -> Weights:
    """Learn from the given titles. `rows` holds the embeddings of each token of the corpus."""
    random = np.random.default_rng(0)
    weights = initial_weights(int(rows.max()) + 1, min(len(schema.names), MAX_TAGGED_NAMES), random)
    if not len(titles):
        return weights
    slots = schema.slots[corpus.categories]
    # A name that the offer is silent on is closed, so that it is neither taught nor trained away.
    slots = np.where(corpus.settles(np.arange(len(slots))[:, None], slots), slots, -1)
    gold = _gold_labels(corpus, slots)
    parts = -(-len(titles) // BATCH)
    epochs = max(min(EPOCHS, MAX_TOKENS // corpus.tokens.lengths[titles].sum()), MIN_STEPS // parts, 1)
    adam = Adam(weights, RATE, int(epochs * parts), DECAY)
    for _ in range(epochs):
        shuffled = random.permutation(titles)
        layout, new_rows, new_gold = swap_values(corpus, rows, gold, shuffled, random)
        for batch in np.array_split(np.arange(len(titles)), parts):
            _, token = ranges(layout.first[batch], layout.lengths[batch])
            used, local = np.unique(new_rows[token].astype(np.int32), return_inverse=True)
            labelled = Labelled(
                Layout(layout.lengths[batch]), local.reshape(len(token), -1).astype(np.uint16), new_gold[token]
            )
            in_use = weights | {"embeddings": weights["embeddings"][used]}
            adam.step(
                gradients(in_use, labelled, slots[shuffled[batch]], random), {"embeddings": used.astype(np.int64)}
            )
    return weights


def _gold_labels(corpus: Corpus, slots: Ints) -> Ints:
    """BIO labels. Where mentions overlap the longer wins, and the other is left to the dictionary."""
    gold = np.zeros(len(corpus.tokens.words), np.int64)
    mention, slot = np.nonzero(slots[corpus.title] == corpus.name[:, None])
    for index in np.lexsort((slot, -corpus.length[mention])):
        start, length = corpus.start[mention[index]], corpus.length[mention[index]]
        if not gold[start : start + length].any():
            gold[start : start + length] = 2 * slot[index] + 2
            gold[start] -= 1
    return gold


def gradients(weights: Weights, batch: Labelled, slots: Ints, random: np.random.Generator) -> Weights:
    """The gradient of a batch's negative log-likelihood."""
    layout, rows, gold = batch

    def mask(shape: tuple[int, ...], share: float) -> Floats:
        return floats(random.random(shape, np.float32) >= share) / np.float32(1 - share)

    strengths = mask(rows.shape, FEATURE_DROPOUT)
    strengths[:, SPELLING] *= mask((len(rows), 1), WORD_DROPOUT)
    strengths[:, LOOKUP] *= mask((len(layout.lengths), 1), LOOKUP_DROPOUT)[layout.title]
    sums = bag(rows, strengths, len(weights["embeddings"]))
    kept = mask((len(rows), WIDTH), DROPOUT)
    states, layers = encode(
        weights, layout, (sums @ weights["embeddings"]) * kept, lambda x: x * mask(x.shape, DROPOUT)
    )
    lattice = build_lattice(weights, layout, states, slots, np.arange(len(slots)))

    labels, size = slot_labels(slots), len(weights["transitions"])
    token, later = np.arange(len(gold)), np.flatnonzero(layout.before)
    moves = lattice.expected_transitions()
    np.subtract.at(moves, (layout.title[later], gold[later - 1], gold[later]), 1)
    pairs = labels[:, :, None] * size + labels[:, None, :]
    change = {"transitions": floats(np.bincount(pairs.ravel(), moves.ravel(), size * size)).reshape(size, size)}

    errors = lattice.marginals
    errors[token, gold] -= 1
    by_label = np.zeros((len(gold), size), np.float32)
    by_label[token[:, None], labels[layout.title]] = errors
    by_label[:, 0] = errors[:, 0]  # empty slots wrote over it
    change["labels"] = states.T @ by_label
    by_state: Floats = by_label @ weights["labels"].T
    for depth, layer in reversed(list(enumerate(layers))):
        by_output = floats(by_state * (layer.output > 0) / (1 - DROPOUT))
        change[f"convolution{depth}"] = layer.windows.T @ by_output
        mirrored = weights[f"convolution{depth}"].reshape(3, WIDTH, WIDTH)[::-1].transpose(0, 2, 1)
        by_state += windows(by_output, layer.neighbours) @ mirrored.reshape(-1, WIDTH)
    change["embeddings"] = sums.T @ (by_state * kept)
    return change
