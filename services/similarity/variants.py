"""What tells two products apart, and whether they are of one line."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from offermatch.services.attributes.codes import sibling_codes
from offermatch.services.attributes.differences import Contrast, Difference
from offermatch.services.domain.offers import Extraction
from offermatch.services.domain.products import ProductSummary

Variants = Literal["variant", "substitute", "companion"]

SHARED_WORDS, FEWEST_SHARED = 0.7, 2
_SHORTEST_CODE = 5  # that another may extend
_HEAD_WITHIN = 5  # words
_OF_A_COMPANION = ("part", "made for", "accessory")


class Distinction(Struct, frozen=True):
    """A side that says nothing is empty."""

    name: str
    own: str
    other: str

    def __str__(self) -> str:
        return f"{self.name}: {self.own or '-'} / {self.other or '-'}"


def portrait(product: ProductSummary, namer: Extraction) -> Extraction:
    """The extracted fields of the record's title, with the record's attributes."""
    return replace(namer, attributes=product.attributes(), hints={})


def compare(own: Extraction, other: Extraction, contrast: Contrast) -> tuple[Variants, list[Distinction]]:
    _, differences = contrast.between(own, other)
    distinctions = [Distinction(each.attribute, ", ".join(each.left), ", ".join(each.right)) for each in differences]
    if any(each.attribute in _OF_A_COMPANION for each in differences):
        return "companion", distinctions
    is_variant = any(map(_makes_a_variant, differences)) and _of_one_line(own, other, differences)
    return "variant" if is_variant else "substitute", distinctions


def _makes_a_variant(difference: Difference) -> bool:
    """A word more on one side is only another way to say it."""
    return difference.attribute != "wording" or difference.kind == "stated"


def _of_one_line(own: Extraction, other: Extraction, differences: list[Difference]) -> bool:
    if any(each.attribute == "brand" for each in differences) or not _of_one_maker(own, other):
        return False
    if own.codes and other.codes:
        codes = _telling_codes(own), _telling_codes(other)
        return _share_a_code(*codes) or sibling_codes(*codes)
    if (head := _head(own)) and head == _head(other):
        return True
    ours, theirs = _name(own, differences), _name(other, differences)
    fewer, more = sorted((ours, theirs), key=len)
    numbered = [{word for word in each if not word.isalpha()} for each in (ours, theirs)]
    if all(numbered) and not (numbered[0] <= numbered[1] or numbered[1] <= numbered[0]):
        return False  # "Edge 7" and "Edge 8"
    least = max(SHARED_WORDS * len(fewer), min(FEWEST_SHARED, len(more)), 1)
    return len(ours & theirs) >= least


def _of_one_maker(own: Extraction, other: Extraction) -> bool:
    """With no brand given, a title's first word most often is one."""
    return any(
        word in right.words for left, right in ((own, other), (other, own)) for word in (left.brand, *left.words[:1])
    )


def _head(extraction: Extraction) -> tuple[str, ...]:
    """An early word with a digit, and the word before it: "edge 7"."""
    words = extraction.words[:_HEAD_WITHIN]
    return next((words[at - 1 : at + 1] for at in range(1, len(words)) if not words[at].isalpha()), ())


def _telling_codes(extraction: Extraction) -> Sequence[str]:
    """Beside a code with letters, a bare number is more often a resolution or a year."""
    return [code for code in extraction.codes if not code.isdecimal()] or extraction.codes


def _share_a_code(own: Sequence[str], other: Sequence[str]) -> bool:
    pairs = (sorted((ours, theirs), key=len) for ours in own for theirs in other)
    return any(short == long or (len(short) >= _SHORTEST_CODE and _extends(long, short)) for short, long in pairs)


def _extends(long: str, short: str) -> bool:
    return short in long or Levenshtein.distance(long, short) == 1


def _name(extraction: Extraction, differences: list[Difference]) -> set[str]:
    """Its words, less those that only spell out an attribute or a difference."""
    stated = [value for name, values in extraction.attributes.items() if name != "model" for value in values]
    worded = [
        value for each in differences if each.attribute in ("wording", "option") for value in each.left + each.right
    ]
    spelled = {word for value in stated for word in value.lower().split()}
    return set(extraction.words) - spelled - {word for value in worded for word in value.split() if word.isalpha()}
