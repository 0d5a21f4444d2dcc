"""`train --catalog`: a model that continues another on a catalog's verdicts alone."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.policy import Policies, Policy
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.runtime.model import CARD, Model, save_scorer, seal
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.features import Pair
from offermatch.services.scoring.pair_model import StackedModel, Trees
from offermatch.services.scoring.scorer import Candidate, with_evidence
from offermatch.services.scoring.statistics import Statistics
from offermatch.services.training.card import Card
from offermatch.services.training.corrections import correct, no_bolder
from offermatch.services.training.datasets import described, earlier_candidates
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.folders import draft_of
from offermatch.services.training.logistic import Floats
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.tuning import SURE
from offermatch.services.training.unlabelled import corrected, identified_pairs
from offermatch.services.training.verdict_pairs import Judged, judged_in
from offermatch.services.training.vouching import FEWEST_JOINED, Fold, lowest_vouched

GAUGED = 5_000  # of the catalog's latest offers, whose candidates are its usual pairs
REPLAYED = 10_000  # the most judged offers that are clustered again with those


@dataclass
class _Scoring:
    loaded: LoadedModel
    statistics: Statistics

    def matrix(self, judged: Judged) -> FeatureMatrix:
        joins = np.array([self.loaded.judge.rules.joins_colours(each.offer.category) for each in judged.offers])
        matrix = FeatureMatrix.of(judged.dataset(), judged.offers, self.statistics, joins)
        if self.loaded.pair_network:
            matrix.score_tokens(self.loaded.pair_network)
        return matrix

    def scored(self, trees: Trees, pairs: Sequence[Pair]) -> list[Candidate]:
        model = StackedModel(trees, self.loaded.pair_network, self.loaded.judge.rules.joins_colours)
        return with_evidence(pairs, model(pairs, self.statistics).tolist(), self.loaded.scorer.weights)

    def scores(self, trees: Trees, pairs: Sequence[Pair]) -> Floats:
        return np.array([each.log_odds for each in self.scored(trees, pairs)])

    def folds(self, trees: Trees, judged: Judged, latest: Sequence[StoredOffer], judge: Judge) -> list[Fold]:
        """The verdicts in two halves by product. Each half corrects the trees that the other half then tries."""
        offers = list({each.key: each for each in (*judged.offers[:REPLAYED], *latest)}.values())
        offers.sort(key=lambda each: each.entry or np.inf)
        places, pairs = {each.key: at for at, each in enumerate(offers)}, earlier_candidates(offers)
        halves, folds = judged.dataset().products() % 2, []
        for half in (0, 1):
            taught = [each for each in judged.pairs if half not in (halves[each[0]], halves[each[1]])]
            if not taught:
                return []
            matrix = self.matrix(judged._replace(pairs=taught))
            own = correct(trees, matrix, self.scores(trees, matrix.pairs()))[0]
            scored = self.scored(own, [(offers[left], offers[right]) for left, right in pairs])
            held = [each for each in judged.pairs if halves[each[0]] == half and max(each[:2]) < REPLAYED]
            held = [(places[judged.offers[a].key], places[judged.offers[b].key], same) for a, b, same in held]
            folds.append(Fold(OfferGraph.of(offers, pairs, scored, judge), held))
        return folds


def continue_on_verdicts(settings: Settings, location: str, recipe: Recipe, out: Path) -> Card:
    """Reviewers see only doubtful pairs. So the model is only corrected, and is bolder only where they vouch for it."""
    if recipe != Recipe(base=recipe.base):
        cause = "Verdicts alone can only correct a model, so of train's options only --from applies"
        raise OffermatchError(cause, "Leave the others out, or add --offers with --labels or --pairs.")
    base = Model.load(recipe.base or with_own_model(settings, location).model)
    loaded = LoadedModel.load(settings.model_copy(update={"model": base.folder, "triton": None, "images": False}))
    with closing(GuestCatalog(location, base.fingerprint)) as catalog:
        judged = judged_in(catalog)
        scoring = _Scoring(loaded, CatalogStatistics(catalog, loaded.statistics).current())
        last = catalog.head().last_entry
        latest = list(catalog.representatives(range(max(last - GAUGED, 0) + 1, last + 1)).values())

    matrix, start = scoring.matrix(judged), base.trees()
    if identified := identified_pairs(latest):
        start = corrected(start, [scoring.matrix(Judged(latest, identified, 0))])
    scores = scoring.scores(start, pairs := matrix.pairs())
    trees, remark = correct(start, matrix, scores)
    card = Card(None, [*described([matrix.dataset]), f"the model {base.name}, which it continues"], [remark])
    if judged.by_models:
        card.notes.append(f"{judged.by_models:,} of the verdicts are model-labelled.")
    if identified:
        card.notes.append(f"{len(identified):,} pairs of its latest offers taught by their barcodes or pictures too.")

    learner = RuleLearner(loaded.judge.contrast)
    for at in np.flatnonzero(scores >= SURE):
        learner.see_sure_pair(*pairs[at], matrix.answers[at])
    rules = learner.rules(base.manifest.rules)
    if eased := [f"{name} ({now})" for name, now in rules.general.items() if base.manifest.rules.general[name] != now]:
        card.notes.append(f"Reviewers mostly overlooked these differences, so they count for less: {', '.join(eased)}.")

    usual = [(latest[left], latest[right]) for left, right in earlier_candidates(latest)]
    known, gauged = base.manifest.policies, (scoring.scores(each, usual) for each in (base.trees(), trees))
    careful = no_bolder(known.careful, loaded.judge.alone, *gauged)
    if matrix.answers.sum() >= 2 * FEWEST_JOINED:
        judge = replace(loaded.judge, rules=rules)
        folds = scoring.folds(start, judged, latest, judge)
        if vouched := lowest_vouched(folds, judge, careful, known.careful.match_at):
            careful = Policy(vouched.match_at, careful.review_at)
            card.notes.append(
                f"careful's threshold is lower: it would match {vouched.joined:,} pairs with a held-out verdict, "
                f"and {vouched.right:,} of those say 'same'."
            )
    card.policies = Policies(careful, known.best_guess)

    with draft_of(out) as folder:
        for name in base.manifest.checksums:
            if (base.folder / name).exists():
                shutil.copyfile(base.folder / name, folder / name)
        save_scorer(folder, trees, base.word_prior())
        seal(folder, msgspec.structs.replace(base.manifest, rules=rules, policies=card.policies))
        (folder / CARD).write_text(card.markdown(), "utf-8")
    return card
