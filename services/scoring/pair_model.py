"""What was learned about pairs of offers: a weight for each word, and boosted trees over those and all features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from offermatch.services.scoring.features import WORDING, Pair, pair_features
from offermatch.services.scoring.forest import Forest, feature_names, walk
from offermatch.services.scoring.words import WordWeights

if TYPE_CHECKING:
    import lightgbm

PAIRS_AT_ONCE = 10_000

LogOdds = NDArray[np.float64]


class PairModel(Protocol):
    def __call__(self, pairs: Sequence[Pair], weights: WordWeights) -> LogOdds:
        """The same whichever offer of a pair comes first."""


@dataclass(frozen=True)
class Trees:
    source: "str | lightgbm.Booster"  # only training needs LightGBM, which is slow to import
    wording_weights: NDArray[np.float32]

    def __call__(self, pairs: Sequence[Pair], weights: WordWeights) -> LogOdds:
        return np.concatenate(
            [
                np.empty(0),
                *(self._score(pairs[at : at + PAIRS_AT_ONCE], weights) for at in range(0, len(pairs), PAIRS_AT_ONCE)),
            ]
        )

    def _score(self, pairs: Sequence[Pair], weights: WordWeights) -> LogOdds:
        forest, names = self._forest
        columns, wording = pair_features(pairs, weights)
        columns[WORDING] = wording.weighed(self.wording_weights, len(pairs))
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
