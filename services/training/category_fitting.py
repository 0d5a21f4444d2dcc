"""A classifier for the offers' own categories, or for a taxonomy from a file."""

import random
from collections import Counter
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from offermatch.services.attributes.tagging.arrays import Ints
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.classifier import Classifier
from offermatch.services.categories.features import present
from offermatch.services.categories.fitting import fit_linear
from offermatch.services.categories.linear import LEAST_SURE, Linear, Subtrees
from offermatch.services.categories.taxonomy import ROOT, Taxonomy
from offermatch.services.domain.offers import Extraction, Offer, Vectors
from offermatch.services.training.category_examples import taught_nodes

MOST_EXAMPLES, MOST_CLASSES = 200_000, 10_000
PRECISION = 0.95
THRESHOLDS = (LEAST_SURE, 0.7, 0.8, 0.9)
FEWEST_HELD_OUT, HALVES = 30, 1_000
_HOLD_OUT_ONE_IN, _STRANGER_FOR_EVERY = 6, 4
_AT_ONCE = 1_024


def fit_classifier(
    offers: Sequence[Offer],
    extractions: Sequence[Extraction],
    given: Taxonomy | None,
    vocabulary: Vocabulary,
    pictures: Vectors | None = None,
) -> tuple[Classifier | None, list[str]]:
    """None if there is nothing to tell apart. `pictures` has a dense row for each offer, of zeros if it has none."""
    spellings = Counter(offer.category for offer in offers if offer.category)
    taxonomy = given or Taxonomy.of([each for each, _ in spellings.most_common(MOST_CLASSES)])
    classifier = Classifier(taxonomy, vocabulary, complete=given is not None)
    nodes = taught_nodes(classifier, offers)
    # An offer whose category has no place in the taxonomy is an example of none.
    rows = np.random.default_rng(0).permutation(np.flatnonzero([bool(each.category) for each in offers]))
    rows = rows[:MOST_EXAMPLES] if given else rows[nodes[rows] != ROOT][:MOST_EXAMPLES]
    notes = [f"Classifies into {len(taxonomy.paths) - 1:,} categories"]
    if len(classes := np.setdiff1d(nodes[rows], [ROOT])) > 1:
        extractions, nodes = [extractions[at] for at in rows], nodes[rows]
        pictures = None if pictures is None else pictures[rows]
        classifier.linear = _fit(extractions, nodes, pictures)
        classifier.picture_space = next((each.embedding.space for each in extractions if each.embedding), None)
        notes[0] += f", {len(classes):,} of them learned from {len(rows):,} offers."
        notes += _calibrate(classifier, extractions, nodes, pictures)
    elif given:
        notes[0] += " by their names alone: too few offers have one of them as their category."
    else:
        return None, []
    return classifier, notes


def _fit(extractions: Sequence[Extraction], nodes: Ints, pictures: Vectors | None) -> Linear:
    """Titles written backwards stand for goods outside the taxonomy, and halves of titles teach it when to doubt."""
    pick = random.Random(0)
    strangers = [replace(each, text=each.text[::-1], codes=()) for each in extractions[::_STRANGER_FOR_EVERY]]
    halved = np.arange(HALVES) % len(extractions)
    halves = [_half(extractions[at], pick) for at in halved.tolist()]
    if pictures is not None:
        pictures = np.pad(pictures, ((0, len(halves) + len(strangers)), (0, 0)))
    answers = np.concatenate([nodes, nodes[halved], np.full(len(strangers), ROOT)])
    return fit_linear(present([*extractions, *halves, *strangers]), answers, pictures)


def _half(extraction: Extraction, pick: random.Random) -> Extraction:
    words = [word for word in extraction.text.split() if pick.random() < 0.5]
    return replace(extraction, text=" ".join(words), codes=tuple(code for code in extraction.codes if code in words))


def _calibrate(
    classifier: Classifier, extractions: Sequence[Extraction], nodes: Ints, pictures: Vectors | None
) -> list[str]:
    """Sets the lowest threshold at which it is right often enough. Offers with one model code are held out together."""
    marks = (each.codes[0] if each.codes else " ".join(each.words[:3]) for each in extractions)
    held = np.array([crc32(mark.encode()) % _HOLD_OUT_ONE_IN == 0 for mark in marks])
    if min(held.sum(), np.count_nonzero(nodes[~held])) < FEWEST_HELD_OUT:
        return []
    rest = np.flatnonzero(~held)
    linear = _fit([extractions[at] for at in rest.tolist()], nodes[rest], None if pictures is None else pictures[rest])
    taxonomy, guesses = classifier.taxonomy, {sure: list[int]() for sure in THRESHOLDS}
    subtrees = Subtrees(taxonomy, linear.classes)
    for rows in np.array_split(np.flatnonzero(held), held.sum() // _AT_ONCE + 1):
        features = present([extractions[at] for at in rows])
        probabilities = linear.probabilities(features, None if pictures is None else pictures[rows])
        for sure, found in guesses.items():
            found += subtrees.deepest(probabilities, sure)
    for classifier.sure, found in guesses.items():
        placed = [(guess, node) for guess, node in zip(found, nodes[held].tolist(), strict=True) if guess]
        right = sum(guess in taxonomy.lineage(node) or node in taxonomy.lineage(guess) for guess, node in placed)
        if right >= PRECISION * len(placed):
            break
    shares = (
        f"{len(placed) / held.sum():.1%} were placed, {right / max(len(placed), 1):.1%} of those on the right branch"
    )
    return [f"Of {held.sum():,} held-out offers, {shares}."]
