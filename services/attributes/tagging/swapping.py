"""More titles from the same ones: swap a value for another of its name, so that the CRF learns from context."""

from typing import NamedTuple

import numpy as np

from offermatch.services.attributes.tagging.arrays import Ints, ranges, runs
from offermatch.services.attributes.tagging.corpus import Corpus
from offermatch.services.attributes.tagging.features import PLACE, Rows
from offermatch.services.attributes.tagging.tokens import Layout

SWAPPED_SHARE = 0.3


class Labelled(NamedTuple):
    layout: Layout
    rows: Rows
    gold: Ints


def swap_values(corpus: Corpus, rows: Rows, gold: Ints, titles: Ints, random: np.random.Generator) -> Labelled:
    """The given titles, in that order. Values come only from those titles, and from the same category."""
    owner, token = ranges(corpus.tokens.first[titles], corpus.tokens.lengths[titles])
    rows, gold = rows[token], gold[token]
    # A piece is a whole value, or one token outside any.
    start = np.flatnonzero((gold == 0) | (gold % 2 == 1))
    length = np.diff(start, append=len(gold))
    kind = corpus.categories[titles][owner[start]] * (gold.max() + 1) + gold[start]
    order = np.argsort(kind, kind="stable")
    opens, run = runs(kind[order])
    donor = np.empty_like(order)
    donor[order] = order[opens[run] + random.integers(np.bincount(run)[run])]
    swapped = (gold[start] > 0) & (random.random(len(start)) < SWAPPED_SHARE)
    donor = np.where(swapped, donor, np.arange(len(start)))

    piece, source = ranges(start[donor], length[donor])
    replaced = start[piece] + np.minimum(source - start[donor][piece], length[piece] - 1)
    new_rows = rows[source]
    new_rows[:, PLACE] = rows[replaced, PLACE]
    return Labelled(Layout(np.bincount(owner[start][piece])), new_rows, gold[source])
