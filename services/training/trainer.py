"""From lessons to a model folder."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import lightgbm
import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Reading
from offermatch.services.domain.ports import Network
from offermatch.services.encoding.encoder import encode
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.runtime.model import ENCODER, MANIFEST, Model, save_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.scoring.features import as_table, direction, pair_features
from offermatch.services.scoring.scorer import PAIRS_AT_ONCE
from offermatch.services.scoring.words import WordWeights, count_words
from offermatch.services.training.examples import Lesson
from offermatch.services.training.rules import RuleLearner, default_rules
from offermatch.services.training.synthetic import made_up_lesson

Progress = Callable[[str], None]

FEWEST_OFFERS = 20
MADE_UP_FROM = 1_500  # offers of each lesson
MADE_UP_WEIGHT = 0.3
PRIOR_FROM_TITLES = 5  # a rarer word stays out of the prior
ROUNDS = 200
TREES = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 1,
    "verbosity": -1,
}


@dataclass
class Report:
    examples: int
    trees: int
    tuned_encoder: bool


@dataclass
class _Table:
    rows: list[NDArray[np.float32]] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def dataset(self) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            np.vstack(self.rows), np.array(self.answers), weight=self.weights, feature_name=self.names
        )


def train(
    settings: Settings,
    lessons: Sequence[Lesson],
    valid: Sequence[Lesson],
    out: Path,
    progress: Progress,
    learn_rules: bool = True,
) -> Report:
    """`valid` only stops the trees early. A lesson with no labels teaches through made-up pairs alone."""
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise OffermatchError(f"{out} holds other files than a model's", "Give --out an empty or new folder.")
    if sum(len(lesson.offers) for lesson in lessons) < FEWEST_OFFERS:
        raise OffermatchError("There are too few offers to learn from", f"Give at least {FEWEST_OFFERS}.")
    vocabulary = Vocabulary(settings.vocabulary)
    extractor, contrast = Extractor(vocabulary), Contrast(vocabulary)
    progress("reading offers")
    real = [(lesson, extractor.read(lesson.offers)) for lesson in lessons]
    made_up = [
        made_up_lesson(lesson.offers, readings, MADE_UP_FROM * (1 if lesson.labels or lesson.pairs else 10))
        for lesson, readings in real
    ]
    invented = [(lesson, extractor.read(lesson.offers)) for lesson in made_up]
    counts = count_words([reading for _, readings in real for reading in readings])
    prior = (counts * (counts >= PRIOR_FROM_TITLES) / sum(len(lesson.offers) for lesson in lessons)).astype(np.float32)

    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tuned = _make_encoder(real, invented, folder / ENCODER, progress)
        network = OnnxNetwork(folder / ENCODER)
        table, held_out, learner = _Table(), _Table(), RuleLearner()
        for number, (taught, imagined) in enumerate(zip(real, invented, strict=True), start=1):
            progress(f"comparing pairs, set {number} of {len(real)}")
            weights = WordWeights(prior).including(taught[1])
            _add(table, *taught, network, weights, contrast, learner if learn_rules else None)
            _add(table, *imagined, network, weights, contrast, None)
        for lesson in valid:
            readings = extractor.read(lesson.offers)
            _add(held_out, lesson, readings, network, WordWeights(prior).including(readings), contrast, None)
        progress(f"fitting trees to {len(table.answers):,} pairs")
        trees = _fit_trees(table, held_out)
        save_model(folder, trees, prior, learner.rules(default_rules(contrast)).overridden(settings.rules))
        for file in folder.iterdir():
            shutil.copyfile(file, out / file.name)
    return Report(len(table.answers), trees.num_trees(), tuned)


def _make_encoder(
    real: Sequence[tuple[Lesson, list[Reading]]],
    invented: Sequence[tuple[Lesson, list[Reading]]],
    path: Path,
    progress: Progress,
) -> bool:
    """Returns whether it was trained. Without torch, the shipped one is kept."""
    if not all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript"))):
        shutil.copyfile(Model.load().encoder, path)
        return False
    from offermatch.services.training.neural import fit_encoder

    same = [(read[a].text, read[b].text) for lesson, read in [*real, *invented] for a, b in lesson.same_pairs()]
    fit_encoder([reading.text for _, readings in real for reading in readings], same, path, progress)
    return True


def _add(
    table: _Table,
    lesson: Lesson,
    readings: list[Reading],
    network: Network,
    weights: WordWeights,
    contrast: Contrast,
    learner: RuleLearner | None,
) -> None:
    profiles = encode(network, lesson.offers, readings)
    examples = lesson.examples(profiles)
    for start in range(0, len(examples), PAIRS_AT_ONCE):
        chunk = examples[start : start + PAIRS_AT_ONCE]
        features = pair_features([(profiles[a], profiles[b]) for a, b, _ in chunk], weights, contrast)
        table.names = list(features.columns)
        table.rows.append(as_table(features.columns, table.names))
        for (a, b, same), contrasted in zip(chunk, features.contrasts, strict=True):
            table.answers.append(same)
            if same and learner:
                learner.see_match(profiles[a], profiles[b], *contrasted)
    table.weights += [MADE_UP_WEIGHT if lesson.made_up else 1.0] * len(examples)


def _fit_trees(table: _Table, held_out: _Table) -> lightgbm.Booster:
    settings = TREES | {"monotone_constraints": [direction(name) for name in table.names]}
    if not held_out.rows:
        return lightgbm.train(settings, table.dataset(), ROUNDS)
    stop = lightgbm.early_stopping(30, verbose=False)
    return lightgbm.train(settings, table.dataset(), 3 * ROUNDS, valid_sets=[held_out.dataset()], callbacks=[stop])
