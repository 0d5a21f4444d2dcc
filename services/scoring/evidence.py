"""What barcodes, pictures, long codes and equal wording add to the pair model's log-odds.

They stand beside that model: labels are often made from barcodes, and seldom come with pictures.
"""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from offermatch.services.attributes.phrasing import transposed
from offermatch.services.attributes.text import without_umlauts
from offermatch.services.domain.offers import Extraction

Evidence = Literal["same_gtin", "other_gtin", "same_picture", "similar_picture", "same_words", "same_model"]

PICTURES = ("same_picture", "similar_picture")
FEWEST_WORDS, FEWEST_LETTERS = 3, 20
LONG_CODE_LENGTH = 7
_RUNS = re.compile(r"[a-z]+|[\d.]+")
MOST_RESPACED = 6  # characters
SAME_PICTURE_BITS = 4  # resizing and recompression flip about this many of 64
SIMILAR_PICTURE_BITS = 10


class EvidenceWeights(Struct, frozen=True, forbid_unknown_fields=True):
    """The log-odds of each kind of evidence."""

    same_gtin: float = 6.0  # not enough for unrelated titles
    other_gtin: float = -2.5  # makers renumber, and regions have their own
    same_picture: float = 5.0  # shops reuse one picture for every size
    similar_picture: float = 3.5
    same_words: float = 2.0
    same_model: float = 1.0

    def of(self, evidence: Iterable[Evidence]) -> float:
        total: float = sum(getattr(self, each) for each in evidence)
        return total


def title_evidence(left: Extraction, right: Extraction) -> list[Evidence]:
    if abs(len(left.text) - len(right.text)) <= MOST_RESPACED and _say_the_same(left, right):
        return ["same_words"]
    return ["same_model"] if left.codes and right.codes and _share_a_long_code(left, right) else []


def identifier_evidence(left: Extraction, right: Extraction) -> list[Evidence]:
    evidence: list[Evidence] = []
    if left.gtin and right.gtin:
        evidence.append("same_gtin" if left.gtin == right.gtin else "other_gtin")
    if left.picture and right.picture:
        bits = (left.picture ^ right.picture).bit_count()
        if bits <= SIMILAR_PICTURE_BITS:
            evidence.append("same_picture" if bits <= SAME_PICTURE_BITS else "similar_picture")
    return evidence


def _share_a_long_code(left: Extraction, right: Extraction) -> bool:
    """However it is spaced, and with no other code to contradict it."""
    if left.codes[0] not in right.squashed or max(len(left.codes[0]), len(right.codes[0])) < LONG_CODE_LENGTH:
        return False
    return all(code in right.squashed for code in left.codes) and all(code in left.squashed for code in right.codes)


def _marks(extraction: Extraction) -> tuple[object, ...]:
    """What the words leave out: a pack, and the sign of DVD+R."""
    return extraction.attributes.get("pack"), (extraction.tokens or "").count("+")


def _say_the_same(left: Extraction, right: Extraction) -> bool:
    if _marks(left) != _marks(right):
        return False
    respaced = without_umlauts(left.text).replace(" ", "") == without_umlauts(right.text).replace(" ", "")
    if not respaced and left.codes and left.codes == right.codes and not transposed(left, right):
        respaced = sorted(_RUNS.findall(left.text)) == sorted(_RUNS.findall(right.text))  # KX-5070 and KX5070
    if not respaced and (set(left.words) != set(right.words) or transposed(left, right)):
        return False
    ours, theirs = sorted(left.text.split()), sorted(right.text.split())
    # A few short words with no number name a kind of thing, not a product: "oak picture frame".
    telling = (left.numbers and right.numbers) or min(len(left.squashed), len(right.squashed)) >= FEWEST_LETTERS
    if not telling or max(len(ours), len(theirs)) < FEWEST_WORDS:
        return False
    if not respaced and ours != theirs:  # the amounts may still be equal: 3.4 fl oz and 100 ml
        return len(ours) == len(theirs) and set(left.facts) == set(right.facts)
    return all(
        right.attributes.get(name, values) == values for name, values in left.attributes.items() if name != "model"
    )
