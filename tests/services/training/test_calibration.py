"""The parts of training that need no trees."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from support import made_up_feed

from offermatch.services.clustering.clusters import lone_links
from offermatch.services.clustering.graph import WANTED, Edges, Graph
from offermatch.services.clustering.link_model import LinkModel, probability
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.shops import shop_penalty
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.training.calibration import Calibrator
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.link_fitting import fit_links
from offermatch.services.training.logistic import fit_logistic
from offermatch.services.training.replay import Replay
from offermatch.services.training.swapping import Swapper


def honest_scores(seed):
    random = np.random.default_rng(seed)
    log_odds = random.normal(0, 4, 20_000)
    return log_odds, random.random(len(log_odds)) < expit(log_odds)


def replay(seed, mislabelled=0.0, as_pairs=False):
    """Pairs of offers with one edge each, whose scores are honest. Some true matches are labelled as two products."""
    log_odds, right = honest_scores(seed)
    right &= np.random.default_rng(seed + 10).random(len(right)) >= mislabelled
    left = 2 * np.arange(len(right))
    edges = Edges(left + 1, left, log_odds, np.full(len(left), WANTED * as_pairs))
    products = np.column_stack([left, np.where(right, left, left + 1)]).ravel()
    pairs = [(at, at + 1, same) for at, same in zip(left.tolist(), right.tolist(), strict=True)]
    dataset = Dataset([], pairs=pairs) if as_pairs else Dataset([], labels=products.tolist())
    offers = OfferGraph(Graph.of(edges, np.arange(len(products))), edges, lambda *_: False)
    return Replay(SimpleNamespace(dataset=dataset), offers, np.unique(products, return_inverse=True)[1])


@pytest.mark.parametrize(("precision", "as_pairs"), [(0.95, False), (0.98, False), (0.99, True)])
def test_a_threshold_is_the_lowest_that_keeps_its_precision_on_other_offers(precision, as_pairs):
    calibrator = Calibrator({"made up": [replay(1, as_pairs=as_pairs)]}, LinkModel(), {"made up": 0.0})
    policies, [expected] = calibrator.pick_policies(precision, general=False)
    log_odds, answers = honest_scores(2)
    assert answers[log_odds >= logit(policies.careful.match_at)].mean() == pytest.approx(precision, abs=0.005)
    assert expected.precision >= precision
    assert policies.best_guess.match_at <= policies.careful.review_at <= policies.careful.match_at


@pytest.mark.parametrize("mislabelled", [0.0, 0.04])
def test_noisy_labels_are_measured_and_cost_no_recall(mislabelled):
    replays = {"made up": [replay(1, mislabelled)]}
    links, noise = fit_links(replays, LinkModel({"mean": 0.5}), pull=1.0)
    assert noise["made up"] == pytest.approx(mislabelled, abs=0.01)
    assert lone_links(links, np.array([-2.0, 3.0])) == pytest.approx([-2, 3], abs=0.4)
    _, [expected] = Calibrator(replays, links, noise).pick_policies(0.98, general=False)
    assert expected.recall > 0.5


def test_logistic_regression_finds_the_slope_and_leaves_the_unseen_alone():
    log_odds, answers = honest_scores(1)
    rows = np.column_stack([log_odds / 2, np.zeros(len(answers))])
    assert fit_logistic(rows, answers, np.array([1.0, 7.0]), pull=1) == pytest.approx([2, 7], abs=0.1)


@pytest.mark.parametrize("fold", range(FOLDS))
def test_no_pair_that_touches_a_fold_trains_its_trees(loaded, fold):
    offers = [Offer(each["shop"], each["offer_id"], each["title"]) for each in made_up_feed(60)]
    labels = np.array([offer.offer_id for offer in offers])
    matrix = FeatureMatrix.of(
        Dataset(offers, labels.tolist()), loaded.profiles(offers), loaded.statistics, labels == ""
    )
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


@given(st.integers(0, 1_000), st.integers(0, 1_000))
def test_a_shops_second_offer_is_never_favoured(offers, relistings):
    assert 0 <= shop_penalty(ShopCounts(offers + relistings, relistings)) <= 1


@given(st.floats(-1e6, 1e6))
def test_any_score_is_a_probability(log_odds):
    assert 0 <= probability(log_odds) <= 1
