"""A dataset's pairs as features. They are dealt into folds, so that each is scored by a model that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from offermatch.services.candidates.neighbours import neighbour_pairs
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.ports import Network
from offermatch.services.scoring import wording
from offermatch.services.scoring.evidence import PICTURES, Evidence, EvidenceWeights, identifier_evidence
from offermatch.services.scoring.features import JOINS_COLOURS, TOKENS, WORDING, Pair, as_table, pair_features
from offermatch.services.scoring.pair_model import Trees
from offermatch.services.scoring.pair_network import TokenPairs
from offermatch.services.scoring.statistics import Statistics, count, count_neighbours
from offermatch.services.scoring.terms import Indices, Mask, Pairs
from offermatch.services.training.datasets import Dataset, Example
from offermatch.services.training.logistic import Floats
from offermatch.services.training.picture_pairs import with_lookalikes

FOLDS = 4
MADE_UP_WEIGHT = 0.3
FULL_WEIGHT_PAIRS = 10_000
BATCH = 512  # offers


@dataclass
class FeatureMatrix:
    dataset: Dataset
    profiles: Sequence[Profile]
    folds: Indices  # of each offer; a product's offers share one
    left: Indices
    right: Indices
    answers: Mask
    taught: Mask  # the pairs whose answer can be trusted; the others only surround them
    columns: dict[str, NDArray[np.float32]]
    wording: sparse.csr_array
    token_pairs: list[TokenPairs]
    identifiers: list[list[Evidence]]
    embedding_offsets: Floats

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        profiles: Sequence[Profile],
        known: Statistics,
        joins_colours: Mask,
        fold: int | None = None,
        surrounded: bool = False,
    ) -> Self:
        """With `fold`, the whole dataset is in that one. `surrounded` adds labelled pairs' neighbours."""
        examples, embedding_offsets = with_lookalikes(dataset, profiles)
        if not examples:
            cause = f"No two offers of {dataset.name or 'the file'} are alike"
            raise OffermatchError(cause, "Give offers that have rivals.")
        labelled = len(examples)
        if surrounded and not dataset.labels:
            examples = [*examples, *_surrounding(profiles, examples)]
        left, right, answers = np.array(examples).T
        parts = list(_replayed(dataset, profiles, left, right, known))
        features = [pair_features(*part) for part in parts]
        columns = {name: np.concatenate([each.columns[name] for each in features]) for name in features[0].columns}
        columns[JOINS_COLOURS] = joins_colours[left] & joins_colours[right]
        terms = [
            sparse.csr_array((np.ones(len(said.pair), np.float32), said), shape=(len(pairs.left), wording.BUCKETS))
            for (_, said), (pairs, _) in zip(features, parts, strict=True)
        ]
        joins = {id(profile): each for profile, each in zip(profiles, joins_colours.tolist(), strict=True)}
        products, shops = dataset.products(), Pairs(profiles, left, right).shops()
        folds = np.random.default_rng(1).permutation(products.max() + 1)[products] % FOLDS
        # Labels seldom join one shop's offers, whatever they are. The link model weighs the shop.
        trusted = (answers > 0) | (shops[left] != shops[right]) | (dataset.clean or not dataset.labels)
        return cls(
            dataset,
            profiles,
            folds if fold is None else np.full_like(folds, fold),
            left,
            right,
            answers.astype(bool),
            trusted & (np.arange(len(left)) < labelled),
            {name: column.astype(np.float32) for name, column in columns.items()},
            sparse.vstack(terms, format="csr"),
            [TokenPairs.of(*part, np.array([joins[id(each)] for each in part[0].profiles])) for part in parts],
            [identifier_evidence(profiles[a].extraction, profiles[b].extraction) for a, b, _ in examples],
            np.pad(embedding_offsets, (0, len(left) - labelled)),
        )

    @property
    def weight(self) -> float:
        """Of each pair. One large catalog must not drown the others."""
        share = MADE_UP_WEIGHT if self.dataset.made_up else min(1.0, FULL_WEIGHT_PAIRS / len(self.answers)) ** 0.5
        return float(self.dataset.weight * share)

    def pairs(self) -> list[Pair]:
        ends = zip(self.left.tolist(), self.right.tolist(), strict=True)
        return [(self.profiles[one], self.profiles[other]) for one, other in ends]

    def score_tokens(self, network: Network) -> None:
        self.columns[TOKENS] = np.concatenate([each.scored_by(network)[:, 0] for each in self.token_pairs])

    def network_scores(self) -> Floats:
        """What the trees add to."""
        return self.columns.get(TOKENS, np.zeros(len(self.answers))).astype(np.float64)

    def as_read_by(self, trees: Trees) -> NDArray[np.float32]:
        return as_table(self.columns | {WORDING: self.wording @ trees.wording_weights}, trees.booster.feature_name())

    def held_out(self, fold: int) -> Mask:
        held: Mask = self.folds[self.left] == fold
        return held

    def weights_without(self, fold: int | None) -> Floats:
        """Zero for pairs that touch the fold. Other negatives make up for the extra ones that this costs."""
        kept, unseen = self.taught & (self.folds[self.left] != fold), self.folds[self.right] != fold
        negatives = ~self.answers
        made_up_for = (kept & negatives).sum() / max((kept & unseen & negatives).sum(), 1)
        weights: Floats = self.weight * (kept & unseen) * np.where(negatives, made_up_for, 1)
        return weights

    def picture_offsets(self, weights: EvidenceWeights) -> Floats:
        """What pictures add, so that the trees learn only what the text adds to them."""
        hashed = [weights.of(kind for kind in each if kind in PICTURES) if each else 0.0 for each in self.identifiers]
        return self.embedding_offsets + hashed


def _surrounding(profiles: Sequence[Profile], examples: Sequence[Example]) -> list[Example]:
    labelled = {frozenset(each[:2]) for each in examples}
    around = neighbour_pairs(profiles, [each[:2] for each in examples])
    return [(*pair, False) for pair in around if frozenset(pair) not in labelled]


def _replayed(
    dataset: Dataset, profiles: Sequence[Profile], left: Indices, right: Indices, known: Statistics
) -> Iterator[tuple[Pairs, Statistics]]:
    """In a stream, each batch's pairs meet the statistics that the catalog would have had by then."""

    def pairs_of(ends: Indices) -> Pairs:
        return Pairs.of([(profiles[one], profiles[other]) for one, other in ends.tolist()])

    ends = np.column_stack([left, right])
    if not dataset.labels:
        around = ends.tolist() if dataset.made_up else neighbour_pairs(profiles, ends.tolist())
        yield pairs_of(ends), known.plus(count_neighbours(profiles, around))
        return
    for start in range(0, len(profiles), BATCH):
        pairs = pairs_of(ends[slice(*np.searchsorted(left, [start, start + BATCH]))])
        known = known.plus(count(profiles[start : start + BATCH], pairs))
        if len(pairs.left):
            yield pairs, known
