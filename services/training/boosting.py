"""How trees are grown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray

from offermatch.services.scoring.features import direction
from offermatch.services.scoring.terms import Mask
from offermatch.services.training.logistic import Floats

PATIENCE = 20
SMALL_PAIRS = 30_000
_COMMON = {
    "objective": "binary",
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 1,
    "verbosity": -1,
}


class Shape(NamedTuple):
    most_rounds: int  # each costs every match some time
    learning_rate: float
    num_leaves: int
    min_data_in_leaf: int
    feature_fraction: float
    lambda_l2: float


LARGE, SMALL = Shape(120, 0.12, 24, 50, 0.5, 10), Shape(180, 0.06, 12, 15, 0.3, 3)


def settings_for(shape: Shape, names: Sequence[str], monotone: bool) -> dict[str, Any]:
    """In monotone trees more in common never lowers a score. They need fewer pairs, and carry over better."""
    settings = _COMMON | {name: value for name, value in shape._asdict().items() if name != "most_rounds"}
    return settings | {"monotone_constraints": list(map(direction, names))} if monotone else settings


def chained(first: lightgbm.Booster, second: lightgbm.Booster) -> lightgbm.Booster:
    """One booster with the trees of both. LightGBM's own continuing would drop the offsets."""
    (head, _, rest), (_, _, more) = (each.model_to_string().partition("\nTree=") for each in (first, second))
    old, new = (text.partition("end of trees")[0] for text in (rest, more))
    header = "\n".join(line for line in head.splitlines() if not line.startswith("tree_sizes="))
    return lightgbm.Booster(model_str=f"{header}\n\nTree={old}Tree={new}end of trees\n")


@dataclass
class Grower:
    table: NDArray[np.float32]
    names: list[str]
    answers: Mask
    offsets: Floats  # log-odds that each pair has already
    monotone: bool
    effort: float = 1.0  # the share of the usual rounds

    def grow(self, counts: Floats, stop_by: Floats | None = None, rounds: int | None = None) -> lightgbm.Booster:
        """On the pairs with a count, until the loss on those of `stop_by` stops falling."""
        shape = SMALL if len(self.table) < SMALL_PAIRS else LARGE
        most = round(shape.most_rounds * self.effort)
        stopping = [self._dataset(stop_by)] if stop_by is not None and stop_by.any() else []
        return lightgbm.train(
            settings_for(shape, self.names, self.monotone or shape is SMALL),
            self._dataset(counts),
            min(rounds or most, most),
            valid_sets=stopping,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)] if stopping else [],
        )

    def _dataset(self, counts: Floats) -> lightgbm.Dataset:
        rows = counts > 0
        return lightgbm.Dataset(
            self.table[rows],
            self.answers[rows],
            weight=counts[rows],
            init_score=self.offsets[rows],
            feature_name=self.names,
        )
