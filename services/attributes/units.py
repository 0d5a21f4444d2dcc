"""Whether the letters after a number are its unit. Short spellings are also words, and the ends of codes."""

import re

from offermatch.services.attributes.text import WORD
from offermatch.services.attributes.vocabulary import Unit, Vocabulary

COUNTED = ("pack", "count")
_NETWORKS = ("2g", "3g", "4g", "5g")
_YEARS = frozenset(map(str, range(1951, 2040))) - {"2000"}
_CODE_BEFORE = re.compile(r"\b(?=[a-z\d]{5})[a-z]{1,4}\d[a-z\d]*/$")  # GC1026/30
_CODE_AFTER = re.compile(r"-\d{1,3}(?![a-z\d.,])")  # 5W-30
_NUMBER_BEFORE = re.compile(r"(?<![a-z\d.,/-])\d\d? $")
_MOST_PIECES = 5_000  # a larger number is a strength or a part number: "Kreon 10000 capsules"
_LOOK_BACK = 16  # characters
_CONTEXT = 200


def unit_of(quantity: re.Match[str], vocabulary: Vocabulary) -> Unit | None:
    """For a match in normal text with the groups `before`, `number`, `gap`, `unit` and `after`."""
    before, number, gap, spelling, _ = quantity.groups()
    unit = vocabulary.units.get("floz" if spelling.endswith("oz") and spelling != "oz" else spelling)
    if (
        unit is None
        or not number.strip("0.,")
        or number in _YEARS
        or (before and before[:-1] in _YEARS and len(number) == 2)
    ):
        return None
    if unit.attribute in COUNTED and len(number) > 3 and number.isdecimal() and int(number) >= _MOST_PIECES:
        return None
    text, (start, end) = quantity.string, quantity.span()
    # "4 To" is a size at the end of a phrase, and a preposition inside one.
    if gap and spelling in vocabulary.glued_units and gap != "-" and text[end : end + 2].strip()[:1].isalnum():
        return None
    if spelling in vocabulary.homographs:
        words = WORD.findall(text, max(start - _CONTEXT, 0), end + _CONTEXT)
        for sense in vocabulary.homographs[spelling]:
            if (not sense.numbers or number in sense.numbers) and not sense.beside.isdisjoint(words):
                return vocabulary.symbols[sense.means] if sense.means else None
    if len(spelling) == 1 and spelling.isalpha() and _is_code(quantity):
        return None
    # Some shops strip punctuation, so "16 3 MP" may be 16.3.
    fraction = len(number) == 1 and not before and vocabulary.measures[unit.attribute].rounded
    return None if fraction and _NUMBER_BEFORE.search(text, max(start - _LOOK_BACK, 0), start) else unit


def _is_code(quantity: re.Match[str]) -> bool:
    """Of a number and one letter. Nobody sells 7004 litres."""
    text, (start, end), number = quantity.string, quantity.span(), quantity["number"]
    return (
        quantity[0] in _NETWORKS
        or (len(number) > 3 and number.isdecimal() and number[-1] not in "05")
        or (text[end : end + 1] == "-" and not quantity["gap"] and bool(_CODE_AFTER.match(text, end)))
        or (text[start - 1 : start] == "/" and bool(_CODE_BEFORE.search(text, max(start - _LOOK_BACK, 0), start)))
    )
