"""A model folder of the first release, in today's terms. Its linear "contest" of products becomes a link model."""

import msgspec

from offermatch.services.attributes.rules import Effect
from offermatch.services.clustering.link_model import LinkModel

# That release took these for conflicts, so its trees never learned to weigh them.
NEW_RULES: dict[str, Effect] = {"count by hint": "doubts", "inch size by hint": "doubts"}

_BEST_SHARE = 0.2  # between two groups, that release let the best edge speak for this much and the mean for the rest


class _Contest(msgspec.Struct):
    best: float = 0.8
    mean: float = 0.2
    support: float = 0.0
    close_rival: float = 0.0
    shop_rival: float = 0.0
    same_shop: float = -4.0
    bias: float = 0.0


class _Manifest(msgspec.Struct):
    contest: _Contest = msgspec.field(default_factory=_Contest)


def links_of_format_2(manifest: bytes) -> LinkModel:
    """Two offers on their own keep exactly the probability that they had."""
    old = msgspec.json.decode(manifest, type=_Manifest).contest
    slope = old.best + old.mean
    weights = {
        "best": slope * _BEST_SHARE,
        "mean": slope * (1 - _BEST_SHARE),
        "high_size": old.support,
        "low_rival": min(old.close_rival, 0.0),
        "high_shop_rival": min(old.shop_rival, 0.0),
        "same_shop": min(old.same_shop, 0.0),
    }
    return LinkModel(weights, old.bias)
