"""Trains the pair network: once without each fold, to score that fold, and then on everything."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from offermatch.services.runtime.model import PAIR_WEIGHTS, PAIRS
from offermatch.services.scoring.features import TOKENS
from offermatch.services.scoring.pair_network import sample_table
from offermatch.services.training.export import export
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import Floats
from offermatch.services.training.pair_network import BATCH, Examples, PairNetwork, fit, predict
from offermatch.services.training.reading import Progress

RATE, TUNING_RATE = 6e-3, 1.5e-3
PASSES, TUNING_PASSES = 4, 4
MOST_STEPS, MOST_TUNING_STEPS = 11_000, 1_500
CLEAN_WEIGHT = 2.0


def fit_network(matrices: Sequence[FeatureMatrix], start: Path | None, folder: Path, progress: Progress) -> None:
    """From the weights in `start`, or else from nothing. Each matrix gets its pairs' held-out scores."""
    torch.manual_seed(1)
    first, examples = PairNetwork(), examples_of(matrices)
    if start:
        first.load_state_dict({name: torch.from_numpy(each) for name, each in np.load(start).items()})
    rate, passes, most = (TUNING_RATE, TUNING_PASSES, MOST_TUNING_STEPS) if start else (RATE, PASSES, MOST_STEPS)
    steps = min(max(passes * len(examples.answers) // BATCH, 20), most)
    noisy = [not matrix.dataset.clean for matrix in matrices]

    def trained(fold: int | None) -> PairNetwork:
        network = copy.deepcopy(first)
        fit(network, examples, chances_without(matrices, fold), noisy, steps, rate, progress)
        return network

    scores = np.zeros(len(examples.answers))
    for fold in range(FOLDS):
        held = np.flatnonzero(np.concatenate([matrix.held_out(fold) for matrix in matrices]))
        scores[held] = predict(trained(fold), examples, held)
    for number, matrix in enumerate(matrices):
        matrix.columns[TOKENS] = scores[examples.sources == number].astype(np.float32)
    save(trained(None), folder)


def save(network: PairNetwork, folder: Path) -> None:
    weights = {name: each.cpu().half().numpy() for name, each in network.state_dict().items()}
    np.savez_compressed(folder / PAIR_WEIGHTS, allow_pickle=False, **weights)
    export(network, folder / PAIRS, sample_table())


def examples_of(matrices: Sequence[FeatureMatrix]) -> Examples:
    parts = [each for matrix in matrices for each in matrix.token_pairs]
    bounds = np.cumsum([0, *np.concatenate([each.lengths() for each in parts])])
    rows, at = np.empty((bounds[-1], parts[0].rows(bounds[:0], bounds[:0], 0).shape[1]), np.uint16), 0
    for part in parts:
        own, at = bounds[at : at + len(part.pairs.left) + 1], at + len(part.pairs.left)
        rows[own[0] : own[-1]] = part.rows(np.arange(len(own) - 1), own[:-1] - own[0], own[-1] - own[0])
    sources = np.repeat(np.arange(len(matrices)), [len(matrix.answers) for matrix in matrices])
    return Examples(rows, bounds, np.concatenate([matrix.answers for matrix in matrices]), sources)


def chances_without(matrices: Sequence[FeatureMatrix], fold: int | None) -> Floats:
    return np.concatenate(
        [each.weights_without(fold) * (CLEAN_WEIGHT if each.dataset.clean else 1) for each in matrices]
    )
