"""`train --catalog`: a catalog's verdicts as a lesson, and a model that continues another on them alone."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.deciding.policy import Policies
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.runtime.model import CARD, Model, save_scorer, seal
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import RECALLED_TITLES, LoadedModel
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.words import WordWeights
from offermatch.services.training.card import Card
from offermatch.services.training.corrections import correct, no_bolder
from offermatch.services.training.datasets import Dataset, Example, earlier_candidates
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.folders import draft_of
from offermatch.services.training.logistic import Floats
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.tuning import SURE
from offermatch.services.training.unlabelled import corrected, identified_pairs

AT_ONCE = 2_000
GAUGED = 5_000  # of the catalog's latest offers, whose candidates are its usual pairs


def dataset_from_catalog(location: str) -> Dataset:
    with closing(GuestCatalog(location)) as catalog:
        return _dataset(*_judged(catalog))


def continue_on_verdicts(settings: Settings, location: str, recipe: Recipe, out: Path) -> Card:
    """People see only doubtful pairs, which cannot place a threshold. So the model is only corrected."""
    if recipe != Recipe(base=recipe.base):
        cause = "Verdicts alone can only correct a model, so of train's options only --from applies"
        raise OffermatchError(cause, "Leave the others out, or add --offers with --labels or --pairs.")
    base = Model.load(recipe.base or with_own_model(settings, location).model)
    loaded = LoadedModel.load(settings.model_copy(update={"model": base.folder, "triton": None, "images": False}))
    with closing(GuestCatalog(location, base.fingerprint)) as catalog:
        offers, pairs = _judged(catalog)
        weights = loaded.weights.including(catalog.latest_extractions(RECALLED_TITLES))
        last = catalog.head().last_entry
        latest = list(catalog.representatives(range(max(last - GAUGED, 0) + 1, last + 1)).values())
    matrix = FeatureMatrix.of(_dataset(offers, pairs), offers, weights)
    judged = [(offers[left], offers[right]) for left, right, _ in pairs]
    trees = base.trees()
    if identified := identified_pairs(latest):
        trees = corrected(trees, [FeatureMatrix.of(_dataset(latest, identified), latest, weights)])
    scores = _scores(replace(loaded.scorer, model=trees), judged, matrix.words)
    trees, remark = correct(trees, matrix, scores)

    usual = [(latest[left], latest[right]) for left, right in earlier_candidates(latest)]
    gauged = (_scores(each, usual, weights) for each in (loaded.scorer, replace(loaded.scorer, model=trees)))
    known = base.manifest.policies
    policies = Policies(no_bolder(known.careful, base.manifest.contest, *gauged), known.best_guess)

    learner = RuleLearner(loaded.judge.contrast)
    for at in np.flatnonzero(scores >= SURE):
        learner.see_sure_pair(*judged[at], matrix.answers[at])
    rules = learner.rules(base.manifest.rules)
    eased = [f"{name} ({now})" for name, now in rules.general.items() if base.manifest.rules.general[name] != now]

    card = Card(None, [matrix.dataset.described(), f"the model {base.name}, which it continues"], [remark])
    card.policies = policies
    if identified:
        card.notes.append(f"{len(identified):,} pairs of its latest offers taught by their barcodes or pictures too.")
    if eased:
        card.notes.append(f"People mostly overlooked these differences, so they count for less: {', '.join(eased)}.")
    with draft_of(out) as folder:
        for name in base.manifest.checksums:
            if (base.folder / name).exists():
                shutil.copyfile(base.folder / name, folder / name)
        save_scorer(folder, trees, base.word_prior())
        seal(folder, msgspec.structs.replace(base.manifest, rules=rules, policies=policies))
        (folder / CARD).write_text(card.markdown(), "utf-8")
    return card


def _scores(scorer: Scorer, pairs: Sequence[Pair], weights: WordWeights) -> Floats:
    return np.array([each.log_odds for each in scorer.first_opinions(pairs, weights)])


def _judged(catalog: GuestCatalog) -> tuple[list[StoredOffer], list[Example]]:
    """One answer that settled duplicates counts once."""
    offers: list[StoredOffer] = []
    places: dict[str, int] = {}
    pairs: dict[object, Example] = {}
    for keys in batched(catalog.judged_keys(), AT_ONCE):
        verdicts = catalog.verdicts(keys)
        for key, stored in catalog.offers({key for each in verdicts for key in each.keys} - places.keys()).items():
            places[key] = len(offers)
            offers.append(stored)
        for each in verdicts:
            if each.left_key in places and each.right_key in places:
                said = frozenset((item.text, item.gtin, item.picture) for item in (each.left_item, each.right_item))
                pairs[said, each.same] = (places[each.left_key], places[each.right_key], each.same)
    if not pairs:
        raise OffermatchError("The catalog holds no verdict on live offers", "Answer reviews with `offermatch serve`.")
    return offers, list(pairs.values())


def _dataset(offers: Sequence[StoredOffer], pairs: Sequence[Example]) -> Dataset:
    return Dataset([each.offer for each in offers], pairs=pairs, name="a catalog's verdicts")
