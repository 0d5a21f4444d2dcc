"""`train --catalog`: a catalog's verdicts as a dataset, and a model that continues another on them alone."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.clustering.policy import Policies
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.runtime.model import CARD, Model, save_scorer, seal
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.pair_model import StackedModel, Trees
from offermatch.services.scoring.scorer import with_evidence
from offermatch.services.training.card import Card
from offermatch.services.training.corrections import correct, no_bolder
from offermatch.services.training.datasets import Dataset, Example, described, earlier_candidates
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
        statistics = CatalogStatistics(catalog, loaded.statistics).current()
        last = catalog.head().last_entry
        latest = list(catalog.representatives(range(max(last - GAUGED, 0) + 1, last + 1)).values())

    def matrix_of(profiles: Sequence[StoredOffer], examples: Sequence[Example]) -> FeatureMatrix:
        joins = np.array([loaded.judge.rules.joins_colours(each.offer.category) for each in profiles])
        matrix = FeatureMatrix.of(_dataset(profiles, examples), profiles, statistics, joins)
        if loaded.pair_network:
            matrix.score_tokens(loaded.pair_network)
        return matrix

    def scores_of(trees: Trees, listed: Sequence[Pair]) -> Floats:
        scores = StackedModel(trees, loaded.pair_network, loaded.judge.rules.joins_colours)(listed, statistics)
        return np.array([each.log_odds for each in with_evidence(listed, scores.tolist(), loaded.scorer.weights)])

    matrix, trees = matrix_of(offers, pairs), base.trees()
    if identified := identified_pairs(latest):
        trees = corrected(trees, [matrix_of(latest, identified)])
    scores = scores_of(trees, judged := matrix.pairs())
    trees, remark = correct(trees, matrix, scores)

    usual = [(latest[left], latest[right]) for left, right in earlier_candidates(latest)]
    known, gauged = base.manifest.policies, (scores_of(each, usual) for each in (base.trees(), trees))
    policies = Policies(no_bolder(known.careful, loaded.judge.alone, *gauged), known.best_guess)

    learner = RuleLearner(loaded.judge.contrast)
    for at in np.flatnonzero(scores >= SURE):
        learner.see_sure_pair(*judged[at], matrix.answers[at])
    rules = learner.rules(base.manifest.rules)
    eased = [f"{name} ({now})" for name, now in rules.general.items() if base.manifest.rules.general[name] != now]

    card = Card(None, [*described([matrix.dataset]), f"the model {base.name}, which it continues"], [remark])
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
