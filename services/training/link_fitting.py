"""Fits the link model to the links that it scores itself, and estimates how many labels are wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from offermatch.services.clustering.link_features import HIGH_SIZE, LOW_SIZE
from offermatch.services.clustering.link_model import FEATURES, LinkModel
from offermatch.services.clustering.policy import Policy
from offermatch.services.training.logistic import Floats
from offermatch.services.training.replay import Replay

UNITS, ROUNDS, STEPS = 16, 2, 400
EXPLORING = Policy(0.4)
# A clean set is also replayed as smaller catalogs, down to lone pairs, and as if no offer named its shop.
DEALINGS = ((2, True), (4, True), (8, True), (1, False), (3, False), (9, False))
COPIED_DEALINGS = ((1, True), (9, False))
MOST_LINKS = 25_000  # of a source, and six times that of a clean one
MOST_NOISE = 0.08  # more than this is not noise, but offers that cannot be told apart
MOST_NOISE_BESIDE_CLEAN = 0.25  # clean labels show what the surest links are worth
SIZE_POWERS = np.array([0.5, 0.25])  # of the smaller and the larger group
_DIRECTIONS = np.array(list(FEATURES.values()))


class Source(NamedTuple):
    features: Floats
    answers: Floats
    clean: bool


def untrained() -> LinkModel:
    """The default weights, with hidden units that do nearly nothing yet."""
    drawn = np.random.default_rng(1).normal(0, 0.15, (len(FEATURES), UNITS))
    hidden = np.where(_DIRECTIONS[:, None], np.abs(drawn) * _DIRECTIONS[:, None] / 2, drawn)
    units = dict(zip(FEATURES, hidden.tolist(), strict=True))
    return LinkModel(hidden=units, hidden_biases=np.linspace(-1, 1, UNITS).tolist(), outputs=[0.1] * UNITS)


def fit_links(
    replays: Mapping[str, Sequence[Replay]], prior: LinkModel, pull: float
) -> tuple[LinkModel, dict[str, float]]:
    """Also returns, for each source, the share of true matches that its labels seem to keep apart."""
    model = prior
    for _ in range(ROUNDS):
        model, noise = _fit([_source(each, model) for each in replays.values()], model, prior, pull)
    return model, dict(zip(replays, noise.tolist(), strict=True))


def _source(replays: Sequence[Replay], model: LinkModel) -> Source:
    clean = replays[0].matrix.dataset.clean
    every = [*replays, *(each.dealt(*how) for each in replays for how in DEALINGS if clean)]
    every += [each.dealt(*how).copied() for each in replays[::3] for how in COPIED_DEALINGS if clean]
    features, answers = map(np.concatenate, zip(*(each.examples(model, EXPLORING) for each in every), strict=True))
    kept = np.random.default_rng(1).permutation(len(answers))[: MOST_LINKS * (6 if clean else 1)]
    return Source(features[kept], answers[kept], clean)


def _fit(sources: Sequence[Source], start: LinkModel, prior: LinkModel, pull: float) -> tuple[LinkModel, Floats]:
    table, answers = np.vstack([each.features for each in sources]), np.concatenate([each.answers for each in sources])
    origins = np.repeat(np.arange(len(sources)), [len(each.answers) for each in sources])
    sizes = np.exp(table[:, [LOW_SIZE, HIGH_SIZE]] @ SIZE_POWERS)  # a wrong join of large groups costs more
    # Fitted on standard scores, which makes the search far shorter.
    mean, spread, units = table.mean(axis=0), np.maximum(table.std(axis=0), 0.2), len(prior.outputs)
    rows = np.column_stack([(table - mean) / spread, np.ones(len(table))]).astype(np.float32)

    def packed(model: LinkModel) -> Floats:
        layers = model.layers
        weights, biases = np.vstack([layers.direct, layers.hidden]), np.append(layers.bias, layers.hidden_biases)
        return np.append(np.column_stack([weights * spread, biases + weights @ mean]), layers.outputs)

    centre = packed(prior)

    def parts(values: Floats) -> tuple[Floats, Floats, Floats]:
        weights, outputs, noise = np.split(values, [len(centre) - units, len(centre)])
        return weights.reshape(1 + units, -1), outputs, noise

    def cost(values: Floats) -> tuple[float, Floats]:
        weights, outputs, noise = parts(values)
        levels = rows @ weights.T.astype(np.float32)
        hidden, kept = np.tanh(levels[:, 1:]), 1 - noise[origins] / 100
        same = expit(levels[:, 0] + hidden @ outputs)
        labelled = (same * kept).clip(1e-7, 1 - 1e-7)
        slope, drift = sizes * (labelled - answers) / (labelled * (1 - labelled)), values[: len(centre)] - centre
        errors = (slope * kept * same * (1 - same)).astype(np.float32)
        inner = np.column_stack([errors, errors[:, None] * outputs.astype(np.float32) * (1 - hidden**2)])
        gradient = np.append(inner.T @ rows, errors @ hidden) + pull * drift
        loss = -sizes @ (answers * np.log(labelled) + (1 - answers) * np.log(1 - labelled)) + pull * drift @ drift / 2
        return float(loss), np.append(gradient, -np.bincount(origins, slope * same, len(sources)) / 100)

    signs = [*np.tile([*_DIRECTIONS, 0], 1 + units), *[1] * units]
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    most = MOST_NOISE_BESIDE_CLEAN if any(each.clean for each in sources) else MOST_NOISE
    limits = [*bounds, *((0, 0 if each.clean else 100 * most) for each in sources)]
    first = np.append(packed(start), np.zeros(len(sources)))
    found = minimize(cost, first, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": STEPS}).x
    standard, outputs, noise = parts(found)
    weights = standard[:, :-1] / spread
    biases, weights = (standard[:, -1] - weights @ mean).round(4).tolist(), weights.round(4)
    direct, hidden = (dict(zip(FEATURES, each.tolist(), strict=True)) for each in (weights[0], weights[1:].T))
    return LinkModel(direct, biases[0], hidden, biases[1:], outputs.round(4).tolist()), noise / 100
