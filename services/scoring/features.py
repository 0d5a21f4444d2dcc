"""The vector of similarities that the trees read. It is the same whichever offer of a pair comes first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.differences import Contrast, Difference
from offermatch.services.domain.offers import Profile, unpack_vectors
from offermatch.services.scoring.terms import Column, Indices, contains, texts
from offermatch.services.scoring.text_features import Titles
from offermatch.services.scoring.words import WordWeights

Pair = tuple[Profile, Profile]

_GROUPS = ("measure", "length", "colour", "model", "listed", "one_sided", "edition", "field")
_GROUP_OF = {"length": 1, "colour": 2, "model": 3, "condition": 4, "gender": 4, "size": 4, "edition": 6}


class Features(NamedTuple):
    columns: dict[str, Column]
    contrasts: list[tuple[list[str], list[Difference]]]  # for each pair, what agrees and what differs


def direction(name: str) -> int:
    """+1 for a feature that can only speak for a match, -1 for one that can only speak against."""
    if any(part in name for part in ("lacks_", "differs_", "code_edits", "code_replaced")):
        return -1
    return int(any(part in name for part in ("found_", "like_", "agreed", "code_same")))


def pair_features(pairs: Sequence[Pair], weights: WordWeights, contrast: Contrast) -> Features:
    distinct = {id(profile): profile for pair in pairs for profile in pair}
    positions = {identity: at for at, identity in enumerate(distinct)}
    profiles = list(distinct.values())
    left, right = np.array([[positions[id(a)], positions[id(b)]] for a, b in pairs], np.int64).T
    titles = Titles([profile.reading for profile in profiles], weights)
    vectors = unpack_vectors([profile.vector for profile in profiles])
    contrasts = [contrast.between(a.reading, b.reading) for a, b in pairs]
    columns = (
        {"like_vector": np.einsum("ij,ij->i", vectors[left], vectors[right])}
        | _sides(titles, left, right)
        | titles.likeness(left, right)
        | _attributes(contrasts, contrast)
        | _fields(profiles, left, right)
    )
    return Features(columns, contrasts)


def as_table(columns: dict[str, Column], names: Sequence[str]) -> NDArray[np.float32]:
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)


def _sides(titles: Titles, left: Indices, right: Indices) -> dict[str, Column]:
    ours, theirs = titles.side(left, right), titles.side(right, left)
    low = {f"low_{name}": np.minimum(ours[name], theirs[name]) for name in ours}
    return low | {f"high_{name}": np.maximum(ours[name], theirs[name]) for name in ours}


def _attributes(contrasts: Sequence[tuple[list[str], list[Difference]]], contrast: Contrast) -> dict[str, Column]:
    counts = np.zeros((len(_GROUPS), len(contrasts)))
    for at, (_, differences) in enumerate(contrasts):
        for name, _, _, kind in differences:
            fallback = 5 if kind == "one-sided" else 0 if name in contrast.measures else 7
            counts[_GROUP_OF.get(name, fallback), at] += 0.5 if kind == "hinted" else 1
    agreed = np.fromiter((len(agreed) for agreed, _ in contrasts), np.int64)
    return {"agreed": agreed} | {f"differs_{group}": row for group, row in zip(_GROUPS, counts, strict=True)}


def _fields(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    prices = np.log([profile.offer.price or np.nan for profile in profiles])
    currencies = texts(profile.offer.currency or "" for profile in profiles)
    brands = texts(profile.reading.brand or "" for profile in profiles)
    squashed = texts(profile.reading.squashed for profile in profiles)
    unechoed = ~contains(squashed[right], brands[left]) & ~contains(squashed[left], brands[right])
    price_gap = np.abs(prices[left] - prices[right])
    return {
        # A gap that is unknown counts as a usual one, or the trees would tell catalogs apart by having prices.
        "differs_price": np.where((currencies[left] == currencies[right]) & (price_gap >= 0), price_gap, 0.15),
        "differs_brand": unechoed & (brands[left] != brands[right]),
    }
