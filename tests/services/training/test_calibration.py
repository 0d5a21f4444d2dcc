"""The parts of training that need no trees."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from support import made_up_feed

from offermatch.services.deciding.contest import Contest, probability
from offermatch.services.deciding.policy import Policy
from offermatch.services.domain.offers import Offer
from offermatch.services.training.calibration import Calibrator
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import fit_logistic
from offermatch.services.training.pair_calibration import pick_pair_policies
from offermatch.services.training.swapping import Swapper
from offermatch.services.training.trial import Outcome


def honest_scores(seed):
    random = np.random.default_rng(seed)
    log_odds = random.normal(0, 4, 40_000)
    return log_odds, random.random(len(log_odds)) < expit(log_odds)


@pytest.mark.parametrize("precision", [0.95, 0.98, 0.99])
def test_a_pair_threshold_keeps_its_precision_on_other_pairs(precision):
    policies, _ = pick_pair_policies(*honest_scores(1), precision)
    log_odds, answers = honest_scores(2)
    assert answers[log_odds >= logit(policies.careful.match_at)].mean() == pytest.approx(precision, abs=0.005)
    assert policies.best_guess.match_at <= policies.careful.review_at <= policies.careful.match_at


@pytest.mark.parametrize("precision", [0.95, 0.98])
def test_a_stream_threshold_is_the_lowest_that_is_precise_enough(loaded, precision):
    log_odds, right = honest_scores(1)

    def trial(judge):
        """Products of two offers each, joined where the score passes."""
        joined = log_odds >= logit(judge.policy.match_at)
        products, labels = (
            [(at, side * (not one)) for at, one in enumerate(each) for side in (0, 1)] for each in (joined, right)
        )
        return Outcome(products, labels, {}, [])

    policies, [expected] = Calibrator(loaded.judge, {"made up": trial}, print).pick_policies(precision)
    chosen = logit(policies.careful.match_at)
    laxer = trial(replace(loaded.judge, policy=Policy(expit(chosen - 0.4))))
    assert expected.precision >= precision > laxer.measure("precision")[0]


def test_logistic_regression_finds_the_slope_and_leaves_the_unseen_alone():
    log_odds, answers = honest_scores(1)
    rows = np.column_stack([log_odds / 2, np.zeros(len(answers))])
    assert fit_logistic(rows, answers, np.array([1.0, 7.0]), pull=1) == pytest.approx([2, 7], abs=0.1)


@pytest.mark.parametrize("fold", range(FOLDS))
def test_no_pair_that_touches_a_fold_trains_its_trees(loaded, fold):
    offers = [Offer(each["shop"], each["offer_id"], each["title"]) for each in made_up_feed(60)]
    labels = np.array([offer.offer_id for offer in offers])
    matrix = FeatureMatrix.of(Dataset(offers, labels.tolist()), loaded.profiles(offers), loaded.weights)
    taught = matrix.weights_without(fold) > 0
    tested = set(labels[matrix.left[matrix.held_out(fold)]])
    assert tested
    assert tested.isdisjoint([*labels[matrix.left[taught]], *labels[matrix.right[taught]]])


@given(st.integers(0, 200))
def test_a_swapped_value_is_never_a_synonym(loaded, seed):
    titles = [
        title.split()
        for title in ("kettle black", "kettle schwarz", "kettle white", "oil 1 l", "oil 1000 ml", "oil 500ml")
    ]
    swap = Swapper(titles, loaded.extractor, loaded.judge.contrast)
    assert swap(titles[0], Random(seed)) in (None, ["kettle", "white"])
    assert swap(titles[3], Random(seed)) in (None, ["oil", "500ml"])
    assert any(swap(titles[3], Random(seed + more)) for more in range(9))


@given(st.floats(0, 1))
def test_a_shops_second_offer_is_never_favoured(share):
    assert Contest().same_shop <= Contest().same_shop_given(share) + 1e-9 <= 1e-9


@given(st.floats(-1e6, 1e6))
def test_any_score_is_a_probability(log_odds):
    assert 0 <= probability(log_odds) <= 1
