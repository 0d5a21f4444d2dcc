"""A lesson's pairs as features. They are dealt into folds, so that each is scored by a model that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Profile
from offermatch.services.scoring import wording
from offermatch.services.scoring.evidence import PICTURES, Evidence, EvidenceWeights, identifier_evidence
from offermatch.services.scoring.features import WORDING, as_table, pair_features
from offermatch.services.scoring.pair_model import PAIRS_AT_ONCE, Trees
from offermatch.services.scoring.terms import Indices, Mask
from offermatch.services.scoring.words import WordWeights
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.logistic import Floats
from offermatch.services.training.picture_pairs import with_lookalikes

FOLDS = 4
MADE_UP_WEIGHT = 0.3
FULL_WEIGHT_PAIRS = 10_000


@dataclass
class FeatureMatrix:
    dataset: Dataset
    profiles: Sequence[Profile]
    words: WordWeights
    folds: Indices  # of each offer; a product's offers share one
    left: Indices
    right: Indices
    answers: Mask
    names: list[str]
    table: NDArray[np.float32]
    wording: sparse.csr_array
    identifiers: list[list[Evidence]]
    embedding_offsets: Floats

    @classmethod
    def of(cls, dataset: Dataset, profiles: Sequence[Profile], prior: WordWeights, fold: int | None = None) -> Self:
        """With `fold`, the whole lesson is in that one."""
        examples, embedding_offsets = with_lookalikes(dataset, profiles)
        if not examples:
            raise OffermatchError(
                f"No two offers of {dataset.name or 'the file'} are alike", "Give offers that have rivals."
            )
        pairs = [(profiles[left], profiles[right]) for left, right, _ in examples]
        names, tables, terms = [], [], []
        words = prior
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            chunk = pairs[start : start + PAIRS_AT_ONCE]
            # In a stream, words weigh what they would have weighed when the offer arrived.
            arrived = examples[start + len(chunk) - 1][0] + 1 if dataset.labels else len(profiles)
            words = words.including([profile.extraction for profile in profiles[words.titles : arrived]])
            columns, said = pair_features(chunk, words)
            names = list(columns)
            tables.append(as_table(columns, names))
            ones = np.ones(len(said.pair), np.float32)
            terms.append(sparse.csr_array((ones, said), shape=(len(chunk), wording.BUCKETS)))
        left, right, answers = np.array(examples).T
        products = dataset.products()
        folds = np.random.default_rng(1).permutation(products.max() + 1)[products] % FOLDS
        return cls(
            dataset,
            profiles,
            words,
            folds if fold is None else np.full_like(folds, fold),
            left,
            right,
            answers.astype(bool),
            names,
            np.vstack(tables),
            sparse.vstack(terms, format="csr"),
            [identifier_evidence(own.extraction, other.extraction) for own, other in pairs],
            embedding_offsets,
        )

    @property
    def weight(self) -> float:
        """Of each pair. One large catalog must not drown the others."""
        return MADE_UP_WEIGHT if self.dataset.made_up else min(1.0, FULL_WEIGHT_PAIRS / len(self.answers)) ** 0.5

    def as_read_by(self, trees: Trees) -> NDArray[np.float32]:
        columns = dict(zip(self.names, self.table.T, strict=True)) | {WORDING: self.wording @ trees.wording_weights}
        return as_table(columns, trees.booster.feature_name())

    def held_out(self, fold: int) -> Mask:
        held: Mask = self.folds[self.left] == fold
        return held

    def weights_without(self, fold: int) -> Floats:
        """Zero for pairs that touch the fold. Other negatives make up for the extra ones that this costs."""
        kept, unseen = ~self.held_out(fold), self.folds[self.right] != fold
        negatives = ~self.answers
        made_up_for = (kept & negatives).sum() / max((kept & unseen & negatives).sum(), 1)
        weights: Floats = self.weight * (kept & unseen) * np.where(negatives, made_up_for, 1)
        return weights

    def picture_offsets(self, worth: EvidenceWeights) -> Floats:
        """What pictures add, so that the trees learn only what the text adds to them."""
        return self.embedding_offsets + [
            worth.of(kind for kind in each if kind in PICTURES) for each in self.identifiers
        ]
