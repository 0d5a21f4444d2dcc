"""Fit a tagger. Each stage learns from what the earlier ones say of titles that they have not seen."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.attributes.tagging.arrays import Weights, floats
from offermatch.services.attributes.tagging.candidates import Candidates, propose
from offermatch.services.attributes.tagging.corpus import Corpus
from offermatch.services.attributes.tagging.crf_training import fit_crf
from offermatch.services.attributes.tagging.dictionary import Matches, learn_dictionary
from offermatch.services.attributes.tagging.features import Rows, Vocabulary, token_features
from offermatch.services.attributes.tagging.ranker import fit_ranker
from offermatch.services.attributes.tagging.sampling import rare_names_first, sample_examples
from offermatch.services.attributes.tagging.schema import Schema, learn_schema
from offermatch.services.attributes.tagging.shapes import Shapes
from offermatch.services.attributes.tagging.tagger import Model, Tagger
from offermatch.services.domain.offers import Offer

MAX_CRF_TITLES = 5000
DICTIONARY_FOLDS = 10
CRF_FOLDS = 3


def fit_tagger(offers: Sequence[Offer]) -> Tagger:
    """Learn from the values that the offers state and their titles repeat. The same offers give the same tagger."""
    examples = sample_examples(offers)
    schema = learn_schema(examples)
    if not schema.names:
        return Tagger()
    examples = rare_names_first(examples, schema)
    everything, sample = Corpus(examples, schema), Corpus(examples[:MAX_CRF_TITLES], schema)

    matches = _held_out_matches(everything, sample)
    features = token_features(sample.tokens, sample.categories, matches)
    vocabulary = Vocabulary.learn(features)
    rows = vocabulary.rows(features)

    dictionary = learn_dictionary(everything, np.ones(len(everything), bool))
    crf = fit_crf(sample, schema, rows, np.arange(len(sample)))
    shapes = Shapes.learn(everything, len(schema.names))
    ranker = _fit_ranker_held_out(sample, schema, shapes, rows, matches)
    return Tagger(Model(schema, shapes, dictionary, vocabulary, _as_saved(crf), _as_saved(ranker)))


def _as_saved(weights: Weights) -> Weights:
    """Round as the file does, so that a tagger answers the same before and after it is saved."""
    return {key: floats(value.astype(np.float16)) for key, value in weights.items()}


def _held_out_matches(everything: Corpus, sample: Corpus) -> Matches:
    """A dictionary that had seen a title would always be right on it, and the CRF would learn to trust it blindly."""
    title = np.arange(len(everything))
    parts = []
    for fold in range(DICTIONARY_FOLDS):
        held = (title % DICTIONARY_FOLDS == fold) & (title < len(sample))
        matches = learn_dictionary(everything, ~held).match(sample.tokens, sample.categories)
        keep = held[sample.tokens.title[matches.start]]
        parts.append([column[keep] for column in matches])
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_ranker_held_out(sample: Corpus, schema: Schema, shapes: Shapes, rows: Rows, matches: Matches) -> Weights:
    parts = []
    for fold in range(CRF_FOLDS):
        held = np.arange(len(sample)) % CRF_FOLDS == fold
        crf = fit_crf(sample, schema, rows, np.flatnonzero(~held))
        found = propose(crf, schema, shapes, sample.tokens, sample.categories, rows, matches)
        keep = held[found.title] & sample.settles(found.title, found.name)
        parts.append([column[keep] for column in found])
    found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    return fit_ranker(found, sample.confirms(found.title, found.name, sample.tokens.phrases(found.start, found.length)))
