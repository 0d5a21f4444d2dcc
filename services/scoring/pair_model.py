"""What was learned about pairs of offers: a network over their tokens, and boosted trees that correct it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.ports import Network
from offermatch.services.scoring.features import JOINS_COLOURS, TOKENS, WORDING, Features, Pair, pair_features
from offermatch.services.scoring.forest import Forest, feature_names, walk
from offermatch.services.scoring.pair_network import OUTPUTS, TokenPairs, blamed_tokens
from offermatch.services.scoring.statistics import Statistics
from offermatch.services.scoring.terms import Pairs, Table

if TYPE_CHECKING:
    import lightgbm

PAIRS_AT_ONCE = 10_000

LogOdds = NDArray[np.float64]


class PairModel(Protocol):
    def __call__(self, pairs: Sequence[Pair], statistics: Statistics) -> LogOdds:
        """The same whichever offer of a pair comes first."""


@dataclass(frozen=True)
class Trees:
    source: "str | lightgbm.Booster"  # only training needs LightGBM, which is slow to import
    wording_weights: NDArray[np.float32]

    def __call__(self, features: Features, count: int) -> LogOdds:
        forest, names = self._forest
        columns = features.columns | {WORDING: features.wording.weighed(self.wording_weights, count)}
        # By name, so that a model still works after a release adds features.
        return walk(forest, np.stack([columns[name] for name in names], dtype=np.float32))

    @cached_property
    def text(self) -> str:
        return self.source if isinstance(self.source, str) else self.source.model_to_string()

    @cached_property
    def booster(self) -> "lightgbm.Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.source) if isinstance(self.source, str) else self.source

    @cached_property
    def _forest(self) -> tuple[Forest, list[str]]:
        return Forest.read(self.text), feature_names(self.text)


@dataclass(frozen=True)
class StackedModel:
    trees: Trees
    network: Network | None  # a model of the first release has none
    joins_colours: Callable[[str | None], bool]  # by category

    def __call__(self, pairs: Sequence[Pair], statistics: Statistics) -> LogOdds:
        return self.outputs(pairs, statistics)[:, 0]

    def outputs(self, pairs: Sequence[Pair], statistics: Statistics) -> Table:
        """The network's for each pair, with the trees' correction in the log-odds."""
        parts = (Pairs.of(pairs[at : at + PAIRS_AT_ONCE]) for at in range(0, len(pairs), PAIRS_AT_ONCE))
        return np.concatenate([np.empty((0, OUTPUTS)), *(self._score(part, statistics) for part in parts)])

    def blame(self, pairs: Sequence[Pair], statistics: Statistics) -> list[tuple[str, str]]:
        if not (pairs and self.network):
            return []
        listed = Pairs.of(pairs)
        outputs = TokenPairs.of(listed, statistics, self._joins(listed)).scored_by(self.network).tolist()
        return [blamed_tokens(*pair, row) for pair, row in zip(pairs, outputs, strict=True)]

    def _joins(self, pairs: Pairs) -> NDArray[np.bool_]:
        return np.array([self.joins_colours(each.offer.category) for each in pairs.profiles])

    def _score(self, pairs: Pairs, statistics: Statistics) -> Table:
        features = pair_features(pairs, statistics)
        joins = self._joins(pairs)
        features.columns[JOINS_COLOURS] = joins[pairs.left] & joins[pairs.right]
        outputs = np.zeros((len(pairs.left), OUTPUTS))
        if self.network:
            outputs[:] = scored = TokenPairs.of(pairs, statistics, joins).scored_by(self.network)
            features.columns[TOKENS] = scored[:, 0]
        outputs[:, 0] += self.trees(features, len(pairs.left))
        return outputs
