from zlib import crc32

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from offermatch.services import loops
from offermatch.services.domain.offers import Offer
from offermatch.services.encoding.ngrams import ngram_buckets
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.code_features import CLOSEST_COLUMNS, closest_codes
from offermatch.services.scoring.features import pair_features
from offermatch.services.scoring.forest import Forest, walk
from offermatch.services.scoring.sketches import SKETCH, ngram_cosines
from offermatch.services.scoring.terms import Pairs, Terms

FIRST, SECOND = np.array([0]), np.array([1])
terms = st.text("abe01.", min_size=1, max_size=9)
titles = st.lists(
    st.sampled_from(["Müller", "kx-410t", "KX410", "64 GB", "rot", "2.5", "für", "靴"]) | terms, min_size=1
)


@pytest.fixture(scope="module")
def loaded():
    return LoadedModel.load(Settings())


@settings(max_examples=40)
@given(st.lists(titles, min_size=2, max_size=3))
def test_features_are_the_same_compiled_or_not_and_from_either_side(loaded, words):
    first, *others = loaded.profiles([Offer("s", "1", " ".join(each), description=each[0]) for each in words])
    results = []
    for seconds in (-1e9, loops.INTERPRETED_SECONDS):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(loops._compiler, "interpreted_seconds", seconds)
            results.append(pair_features(Pairs.of([(first, other) for other in others]), loaded.statistics).columns)
    swapped = pair_features(Pairs.of([(other, first) for other in others]), loaded.statistics).columns
    for name, column in results[0].items():
        np.testing.assert_array_equal(column, results[1][name], name)
        np.testing.assert_allclose(column, swapped[name], atol=1e-9, err_msg=name)


@given(terms, terms)
def test_closest_codes_agree_with_rapidfuzz(one, other):
    codes = Terms.of([[one], [other]])
    found = dict(zip(CLOSEST_COLUMNS, closest_codes(codes, FIRST, SECOND)[0], strict=True))
    assert found["code_edits"] == Levenshtein.distance(one, other)
    assert (found["code_prefix"], found["code_suffix"]) == (
        Prefix.similarity(one, other),
        Postfix.similarity(one, other),
    )
    assert list(codes.hashes) == [crc32(one.encode()), crc32(other.encode())]


@given(terms, terms)
def test_sketches_hold_the_encoders_ngrams(one, other):
    rows, buckets = ngram_buckets([one, other])
    dense = np.zeros((2, SKETCH))
    np.add.at(dense, (rows, buckets % SKETCH), np.where(buckets & SKETCH, 1, -1))
    expected = dense[0] @ dense[1] / np.prod(np.linalg.norm(dense, axis=1) + 1e-6)
    assert ngram_cosines(Terms.of([[one], [other]]), np.ones(2), FIRST, SECOND)[0] == pytest.approx(expected)


@pytest.mark.parametrize("least_in_leaf", [5, 10_000])
def test_the_forest_gives_lightgbms_scores(least_in_leaf):
    chance = np.random.default_rng(0)
    table = chance.normal(size=(1_200, 4)).round(1).astype(np.float32)
    answers = table.sum(axis=1) > 0
    table[chance.random(table.shape) < [0.2, 0.2, 0, 0]] = np.nan
    options = {"objective": "binary", "num_leaves": 40, "min_data_in_leaf": least_in_leaf, "verbosity": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(table, answers), 8)
    table[chance.random(table.shape) < 0.1] = np.nan  # also where training saw none
    scores = walk(Forest.read(booster.model_to_string()), table.T.copy())
    np.testing.assert_allclose(scores, booster.predict(table, raw_score=True))
