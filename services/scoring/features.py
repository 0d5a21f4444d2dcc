"""The vector of similarities that the trees read. It is the same whichever offer of a pair comes first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Profile, unpack_vectors
from offermatch.services.scoring.fact_features import Facts
from offermatch.services.scoring.terms import Column, Indices, contains, texts
from offermatch.services.scoring.text_features import Titles
from offermatch.services.scoring.words import WordWeights

Pair = tuple[Profile, Profile]

USUAL_GAP = 0.1
WIDEST_GAP = 0.5  # in log prices; further off is for the price check, which can ask a person


def direction(name: str) -> int:
    """+1 for a feature that can only speak for a match, -1 for one that can only speak against."""
    if any(part in name for part in ("lacks_", "differs_", "code_edits", "code_replaced")):
        return -1
    return int(any(part in name for part in ("found_", "like_", "code_same")))


def pair_features(pairs: Sequence[Pair], weights: WordWeights) -> dict[str, Column]:
    both = [profile for pair in pairs for profile in pair]
    _, first, positions = np.unique(np.fromiter(map(id, both), np.int64), return_index=True, return_inverse=True)
    profiles = [both[at] for at in first.tolist()]
    left, right = positions[::2], positions[1::2]
    readings = [profile.reading for profile in profiles]
    titles, facts = Titles(readings, weights), Facts(readings)
    ours, theirs = (titles.side(*sides) | facts.side(*sides) for sides in ((left, right), (right, left)))
    vectors = unpack_vectors([profile.vector for profile in profiles])
    return (
        {"like_vector": np.einsum("ij,ij->i", vectors[left], vectors[right])}
        | {f"low_{name}": np.minimum(ours[name], theirs[name]) for name in ours}
        | {f"high_{name}": np.maximum(ours[name], theirs[name]) for name in ours}
        | titles.likeness(left, right)
        | _fields(profiles, left, right)
    )


def as_table(columns: dict[str, Column], names: Sequence[str]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.stack([columns[name] for name in names], dtype=np.float32).T)


def _fields(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    prices = np.log([profile.offer.price or np.nan for profile in profiles])
    currencies = texts(profile.offer.currency or "" for profile in profiles)
    brands = texts(profile.reading.brand or profile.reading.hints.get("brand", ("",))[0] for profile in profiles)
    squashed = texts(profile.reading.squashed for profile in profiles)
    unechoed = ~contains(squashed[right], brands[left]) & ~contains(squashed[left], brands[right])
    gap = np.minimum(np.abs(prices[left] - prices[right]), WIDEST_GAP)
    return {
        # A gap that is unknown counts as a usual one, or the trees would tell catalogs apart by having prices.
        "differs_price": np.where((currencies[left] == currencies[right]) & (gap >= 0), gap, USUAL_GAP),
        "differs_brand": unechoed & (brands[left] != brands[right]),
    }
