"""The vector of similarities that the trees read. It is the same whichever offer of a pair comes first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Profile, unpack_vectors
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.scoring.evidence import SIMILAR_PICTURE_BITS
from offermatch.services.scoring.fact_features import Facts
from offermatch.services.scoring.terms import Column, Indices, contains, texts
from offermatch.services.scoring.text_features import Titles
from offermatch.services.scoring.wording import Wording, joined
from offermatch.services.scoring.words import WordWeights

Pair = tuple[Profile, Profile]

WORDING = "like_wording"  # the column that a model fills from the wording
TUNED_COSINE = "like_vector"  # only trees of model format 1 read it
UNRELATED_BITS = 32
USUAL_GAP = 0.1
WIDEST_GAP = 0.5  # in log prices; further off is for the price check, which can ask a person


class Features(NamedTuple):
    columns: dict[str, Column]
    wording: Wording


def direction(name: str) -> int:
    """+1 for a feature that can only speak for a match, -1 for one that can only speak against."""
    if any(part in name for part in ("lacks_", "differs_", "code_edits", "code_replaced")):
        return -1
    return int(any(part in name for part in ("found_", "like_", "code_same")))


def pair_features(pairs: Sequence[Pair], weights: WordWeights) -> Features:
    both = [profile for pair in pairs for profile in pair]
    _, first, positions = np.unique(np.fromiter(map(id, both), np.int64), return_index=True, return_inverse=True)
    profiles = [both[at] for at in first.tolist()]
    left, right = positions[::2], positions[1::2]
    readings = [profile.reading for profile in profiles]
    titles, facts = Titles(readings, weights), Facts(readings)
    sides = [[part.side(*order) for part in (titles, facts)] for order in ((left, right), (right, left))]
    ours, theirs = (words.columns | values.columns for words, values in sides)
    columns = (
        _cosines(profiles, left, right)
        | {f"low_{name}": np.minimum(ours[name], theirs[name]) for name in ours}
        | {f"high_{name}": np.maximum(ours[name], theirs[name]) for name in ours}
        | titles.likeness(left, right)
        | _fields(profiles, left, right)
    )
    return Features(columns, joined([part.wording for side in sides for part in side]))


def as_table(columns: dict[str, Column], names: Sequence[str]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.stack([columns[name] for name in names], dtype=np.float32).T)


def _cosines(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    vectors = unpack_vectors([profile.vector for profile in profiles])
    parts = {TUNED_COSINE: vectors[:, :DIMENSIONS], "like_meaning": vectors[:, DIMENSIONS:]}
    return {name: np.einsum("ij,ij->i", part[left], part[right]) for name, part in parts.items()}


def _fields(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    prices = np.log([profile.offer.price or np.nan for profile in profiles])
    currencies = texts(profile.offer.currency or "" for profile in profiles)
    categories = texts(profile.offer.category or "" for profile in profiles)
    brands = texts(profile.reading.brand or profile.reading.hints.get("brand", ("",))[0] for profile in profiles)
    squashed = texts(profile.reading.squashed for profile in profiles)
    unechoed = ~contains(squashed[right], brands[left]) & ~contains(squashed[left], brands[right])
    pictures = np.array([profile.reading.picture or 0 for profile in profiles], np.uint64)
    bits = np.bitwise_count(pictures[left] ^ pictures[right])
    gap = np.minimum(np.abs(prices[left] - prices[right]), WIDEST_GAP)
    return {
        # A gap that is unknown counts as a usual one, or the trees would tell catalogs apart by having prices.
        "differs_price": np.where((currencies[left] == currencies[right]) & (gap >= 0), gap, USUAL_GAP),
        "differs_price_finely": np.where(
            currencies[left] == currencies[right], np.abs(prices[left] - prices[right]), np.nan
        ),
        "differs_category": (categories[left] != categories[right])
        & (categories[left] != "")
        & (categories[right] != ""),
        # Nearer than this is for the evidence, which can discount a placeholder.
        "differs_picture": np.where(
            (pictures[left] > 0) & (pictures[right] > 0), np.maximum(bits, SIMILAR_PICTURE_BITS + 2), UNRELATED_BITS
        ),
        "differs_brand": unechoed & (brands[left] != brands[right]),
    }
