"""Choose one value for each name in a title, or none: a small network over each candidate's evidence."""

import numpy as np

from offermatch.services.attributes.tagging.adam import Adam
from offermatch.services.attributes.tagging.arrays import Flags, Floats, Ints, Weights, floats, ranges, runs
from offermatch.services.attributes.tagging.candidates import Candidates
from offermatch.services.attributes.tagging.schema import MAX_TAGGED_NAMES

HIDDEN = 32
BATCH = 256
EPOCHS = 30
MAX_STEPS = 1500
RATE = 0.01
DECAY = 0.2
# F1 is highest when an answer is given at about half of the F1 that can be reached.
MIN_PROBABILITY = 0.38


def choose(weights: Weights, candidates: Candidates) -> Ints:
    """The winning candidates, in the order of their titles and then of their words."""
    probability, _ = _forward(weights, candidates.evidence, candidates.name, candidates.contest)
    likely = np.flatnonzero(probability > MIN_PROBABILITY)
    likely = likely[np.lexsort((-probability[likely], candidates.contest[likely]))]
    winners = likely[runs(candidates.contest[likely])[0]]
    return winners[np.argsort(candidates.start[winners], kind="stable")]


def fit_ranker(candidates: Candidates, right: Flags) -> Weights:
    """Starts from the extractors' own confidence, so that a few offers cannot lead it far astray."""
    random = np.random.default_rng(0)
    weights = {
        "hidden": floats(random.normal(0, 0.3, (candidates.evidence.shape[1], HIDDEN))),
        "bias": np.zeros(HIDDEN, np.float32),
        "names": np.zeros((MAX_TAGGED_NAMES + 1, HIDDEN), np.float32),
        "output": np.zeros(HIDDEN, np.float32),
    }
    opens, contests = runs(candidates.contest)
    sizes = np.bincount(contests)
    steps = min(MAX_STEPS, EPOCHS * (len(opens) // BATCH))
    adam = Adam(weights, RATE, steps, DECAY)
    for _ in range(steps):
        batch = random.integers(len(opens), size=BATCH)
        contest, at = ranges(opens[batch], sizes[batch])
        evidence, name = candidates.evidence[at], candidates.name[at]
        probability, hidden = _forward(weights, evidence, name, contest)
        wanted = probability * right[at]
        errors = floats(probability - wanted / (np.bincount(contest, wanted)[contest] + 1e-30))
        by_hidden = np.outer(errors, weights["output"]) * (hidden > 0)
        by_name = floats(np.minimum(name, MAX_TAGGED_NAMES) == np.arange(MAX_TAGGED_NAMES + 1)[:, None]) @ by_hidden
        by_bias = by_hidden.sum(axis=0)
        adam.step({"hidden": evidence.T @ by_hidden, "bias": by_bias, "names": by_name, "output": errors @ hidden})
    return weights


def _forward(weights: Weights, evidence: Floats, name: Ints, contest: Ints) -> tuple[Floats, Floats]:
    """A softmax over the candidates for one name in one title, and "none", which scores 0."""
    hidden = evidence @ weights["hidden"] + (weights["names"] + weights["bias"])[np.minimum(name, MAX_TAGGED_NAMES)]
    hidden = np.maximum(hidden, 0)
    prior = np.clip(evidence[:, 0], 0.02, 0.98)
    odds = prior / (1 - prior) * np.exp(np.clip(hidden @ weights["output"], -20, 20))
    _, run = runs(contest)
    return floats(odds / (1 + np.bincount(run, odds)[run])), hidden
