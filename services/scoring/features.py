"""The vector of similarities that the trees read. It is the same whichever offer of a pair comes first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz
from rapidfuzz.distance import Prefix
from rapidfuzz.process import cpdist

from offermatch.services.attributes.text import without_umlauts
from offermatch.services.domain.offers import Extraction, Profile, unpack_vectors
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.loops import compile_from_now
from offermatch.services.scoring import code_features as coded
from offermatch.services.scoring.evidence import SIMILAR_PICTURE_BITS
from offermatch.services.scoring.fact_features import FACT_COLUMNS, compare_facts
from offermatch.services.scoring.sketches import ngram_cosines
from offermatch.services.scoring.statistics import Statistics
from offermatch.services.scoring.terms import Column, Indices, Pairs, Terms, Texts, numbered
from offermatch.services.scoring.word_features import WORD_COLUMNS, compare_words
from offermatch.services.scoring.wording import Wording

Pair = tuple[Profile, Profile]

WORDING = "like_wording"  # the column that a model fills from the wording
MEANING = "like_meaning"
TOKENS = "like_tokens"  # the pair network's score, which the trees then correct
JOINS_COLOURS = "joins_colours"
WORTH_COMPILING = 200  # pairs
UNRELATED_BITS = 32
USUAL_GAP = 0.1
WIDEST_GAP = 0.5  # in log prices; further off is for the price check, which can ask a person
_SIDE_COLUMNS = (*WORD_COLUMNS, *coded.NUMBER_COLUMNS, *coded.CODE_COLUMNS, *FACT_COLUMNS)
_LOW_COLUMNS, _HIGH_COLUMNS = ([f"{end}_{name}" for name in _SIDE_COLUMNS] for end in ("low", "high"))


class Features(NamedTuple):
    columns: dict[str, Column]
    wording: Wording


def direction(name: str) -> int:
    """+1 for a feature that can only speak for a match, -1 for one that can only speak against."""
    if any(part in name for part in ("lacks_", "differs_", "code_edits", "code_replaced")):
        return -1
    return int(any(part in name for part in ("found_", "like_", "code_same")))


def pair_features(pairs: Pairs, statistics: Statistics) -> Features:
    profiles, left, right = pairs
    if len(left) >= WORTH_COMPILING:
        compile_from_now()
    columns, wording = _titles([profile.extraction for profile in profiles], statistics, left, right)
    return Features(_cosines(profiles, left, right) | columns | _fields(profiles, left, right), wording)


def as_table(columns: dict[str, Column], names: Sequence[str]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.stack([columns[name] for name in names], dtype=np.float32).T)


def _titles(extractions: Sequence[Extraction], statistics: Statistics, left: Indices, right: Indices) -> Features:
    words, codes = Terms.of([each.words for each in extractions]), Terms.of([each.codes for each in extractions])
    numbers, plain_counts = (
        Terms.of([each.numbers for each in extractions]),
        [each.plain_numbers for each in extractions],
    )
    squashed, detail = [each.squashed for each in extractions], Texts.of([each.detail for each in extractions])
    plain = Texts.of(without_umlauts("\n".join(squashed)).split("\n"))
    weighed, count = statistics.word_weights(words.hashes), len(left)

    # A side is what one offer of a pair has, seen from the other.
    own, other = np.concatenate([left, right]), np.concatenate([right, left])
    of_words, worded = compare_words(words, weighed, plain, detail, own, other)
    of_facts, stated = compare_facts([each.facts for each in extractions], own, other)
    of_numbers = coded.compare_numbers(numbers, np.array(plain_counts, np.int64), own, other)
    of_codes = coded.compare_codes(codes, Texts.of(squashed), detail, own, other)
    sides = np.hstack([of_words, of_numbers, of_codes, of_facts], dtype=np.float32)
    texts = np.array([each.text for each in extractions], object)
    ours, theirs = texts[left].tolist(), texts[right].tolist()
    columns = {
        **dict(zip(_LOW_COLUMNS, np.minimum(sides[:count], sides[count:]).T, strict=True)),
        **dict(zip(_HIGH_COLUMNS, np.maximum(sides[:count], sides[count:]).T, strict=True)),
        "like_ngrams": ngram_cosines(words, weighed, left, right),
        "like_order": cpdist(ours, theirs, scorer=fuzz.ratio),
        "like_start": cpdist(ours, theirs, scorer=Prefix.similarity),
        **dict(zip(coded.CLOSEST_COLUMNS, coded.closest_codes(codes, left, right).T, strict=True)),
    }
    said, buckets = map(np.concatenate, zip(worded, stated, strict=True))
    return Features(columns, Wording(np.tile(np.arange(count), 2)[said], buckets))


def _cosines(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    if unpack_vectors([profiles[0].vector]).shape[1] == DIMENSIONS:
        return {MEANING: np.zeros(len(left))}
    meanings = unpack_vectors([profile.vector for profile in profiles])[:, DIMENSIONS:]
    return {MEANING: np.einsum("ij,ij->i", meanings[left], meanings[right])}


def _differing_brands(extractions: Sequence[Extraction], left: Indices, right: Indices) -> Column:
    """Not where either title has the other's brand in it."""
    brands = [each.brand or each.hints.get("brand", ("",))[0] for each in extractions]
    numbers = numbered(brands)
    differing: Column = (numbers[left] != numbers[right]) & (numbers[left] * numbers[right] > 0)
    differing[differing] = [
        brands[one] not in extractions[other].squashed and brands[other] not in extractions[one].squashed
        for one, other in zip(left[differing].tolist(), right[differing].tolist(), strict=True)
    ]
    return differing


def _fields(profiles: Sequence[Profile], left: Indices, right: Indices) -> dict[str, Column]:
    prices = np.log([profile.offer.price or np.nan for profile in profiles])
    currencies = numbered([profile.offer.currency for profile in profiles])
    categories = numbered([profile.offer.category for profile in profiles])
    pictures = np.array([profile.extraction.picture or 0 for profile in profiles], np.uint64)
    bits = np.bitwise_count(pictures[left] ^ pictures[right])
    gap = np.minimum(np.abs(prices[left] - prices[right]), WIDEST_GAP)
    return {
        # A gap that is unknown counts as a usual one, or the trees would tell catalogs apart by having prices.
        "differs_price": np.where((currencies[left] == currencies[right]) & (gap >= 0), gap, USUAL_GAP),
        "differs_price_finely": np.where(
            currencies[left] == currencies[right], np.abs(prices[left] - prices[right]), np.nan
        ),
        "differs_category": (categories[left] != categories[right]) & (categories[left] * categories[right] > 0),
        # Nearer than this is for the evidence, which can discount a placeholder.
        "differs_picture": np.where(
            (pictures[left] > 0) & (pictures[right] > 0), np.maximum(bits, SIMILAR_PICTURE_BITS + 2), UNRELATED_BITS
        ),
        "differs_brand": _differing_brands([profile.extraction for profile in profiles], left, right),
    }
