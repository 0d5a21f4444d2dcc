"""What the offers around a pair say about it, where there is no catalog to tell of products and rivals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from offermatch.services.domain.offers import Profile

Link = tuple[int, int, float]  # two positions among some offers, and their log-odds

_NONE = -np.inf


class Surroundings(Struct, frozen=True, forbid_unknown_fields=True):
    """The log-odds that each sign adds. Every sign is zero for two offers on their own."""

    rival: float = 0.0  # the other's shop has a second offer that fits one of the two
    rivals: float = 0.0  # that holds for both
    bridge: float = 0.0  # a third offer fits both
    better_fit: float = 0.0  # any offer fits one of the two better
    better_fits: float = 0.0  # that holds for both


def surrounding_signs(
    pairs: Sequence[Link], around: Iterable[Link], profiles: Sequence[Profile]
) -> NDArray[np.float64]:
    """A row for each pair, in the order of the fields of `Surroundings`."""
    shops = [profile.offer.shop for profile in profiles]
    near: dict[int, dict[int, float]] = defaultdict(dict)
    for left, right, log_odds in around:
        near[left][right] = near[right][left] = log_odds
    rows = []
    for left, right, log_odds in pairs:
        rivals, fits = [], []
        for own, other in ((left, right), (right, left)):
            thirds = [(shops[at], fit) for at, fit in near[own].items() if at != other and shops[at] != shops[own]]
            rivals.append(max((fit for shop, fit in thirds if shop == shops[other]), default=_NONE))
            fits.append(max((fit for _, fit in thirds), default=_NONE) - log_odds)
        bridge = max((min(fit, near[right].get(at, _NONE)) for at, fit in near[left].items()), default=_NONE)
        rows.append((max(rivals), min(rivals), bridge, max(fits), min(fits)))
    signs: NDArray[np.float64] = np.logaddexp(0, np.reshape(rows, (len(rows), len(Surroundings.__struct_fields__))))
    return signs
