"""How two offers differ."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from offermatch.services.attributes.ambiguity import Ambiguity
from offermatch.services.attributes.codes import sibling_codes
from offermatch.services.attributes.options import options_against
from offermatch.services.attributes.phrasing import made_for, odd_words, transposed
from offermatch.services.attributes.quantities import Quantities
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Extraction

Values = tuple[str, ...]

# Shops leave these out when they are the usual, so it says something when only one side states one.
MARKS: dict[str, Values] = {
    "condition": ("new",),
    "pack": ("1",),
    "count": ("1",),
    "edition": (),
    "accessory": (),
    "compatible": (),
    "bundle": (),
}


RULE_ENDINGS = {"hinted": " by hint", "one-sided": " on one side"}
OPTION = "option"
_READ_IN_ANY_TITLE = ("colour", "gender", "model", "signed number", "material", "pattern")
LONGEST_PHRASE = 80
_NUMERALS = {"ii": "2", "iii": "3", "iv": "4"}
_LETTERS = re.compile(r"[a-z]+")


class Difference(NamedTuple):
    attribute: str
    left: Values
    right: Values
    kind: Literal["stated", "hinted", "one-sided"] = "stated"

    @property
    def rule(self) -> str:
        """The name under which a model or a setting gives it an effect."""
        return self.attribute + RULE_ENDINGS.get(self.kind, "")


class Contrast:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tolerances = {name: each.tolerance for name, each in vocabulary.measures.items() if each.tolerance}
        self._joining = vocabulary.serves_cues | vocabulary.included_cues
        self._no_options = {*vocabulary.measures, *MARKS, *_READ_IN_ANY_TITLE}
        quantities = Quantities(vocabulary)
        self._amount, self._ambiguous = quantities.amount, Ambiguity(vocabulary, quantities).explains

    def conflict(self, attribute: str, left: Values, right: Values) -> bool:
        """Each side states a value that the other lacks. Saying less is no conflict."""
        if left == right:
            return False
        if attribute == "model":
            return sibling_codes(left, right)
        if attribute not in self._tolerances:
            return not (set(left).issubset(right) or set(right).issubset(left))
        return self._has_other(attribute, left, right) and self._has_other(attribute, right, left)

    def _has_other(self, attribute: str, values: Values, known: Values) -> bool:
        return any(value not in known and not self._near(value, known, self._tolerances[attribute]) for value in values)

    def _near(self, value: str, known: Values, tolerance: float) -> bool:
        amount = self._amount(value) or 0.0
        return any(abs(amount - other) <= tolerance * other for other in map(self._amount, known) if other)

    def between(self, left: Extraction, right: Extraction, wording: bool = True) -> tuple[list[str], list[Difference]]:
        """The attributes on which they agree, and their differences."""
        ours = left.hints | left.attributes if left.hints else left.attributes
        theirs = right.hints | right.attributes if right.hints else right.attributes
        agreed, differences = [], []
        for name, values in ours.items():
            if name not in theirs:
                continue
            if values != theirs[name] and self.conflict(name, values, theirs[name]):
                hinted = name in left.hints or name in right.hints or self._ambiguous(name, left, right)
                differences.append(Difference(name, values, theirs[name], "hinted" if hinted else "stated"))
            elif name != "model":
                agreed.append(name)
        if not (MARKS.keys().isdisjoint(ours) and MARKS.keys().isdisjoint(theirs)):
            differences += _one_sided(left, right, differences)
        if left.brand and right.brand and left.brand not in right.squashed and right.brand not in left.squashed:
            differences.append(Difference("brand", (left.brand,), (right.brand,)))
        if left.text == right.text and left.serves == right.serves:
            return agreed, differences
        optional = not (self._no_options.issuperset(left.attributes) and self._no_options.issuperset(right.attributes))
        echoed = self._compare_options(left, right, differences) if optional else ()
        # Words that another difference already speaks for are left to its rule.
        spoken_for = self._joining
        if differences or echoed:
            named = (value for each in differences if each.kind != "hinted" for value in each.left + each.right)
            spoken_for = spoken_for.union(echoed, " ".join(named).lower().split())
        if left.serves or right.serves:
            differences += _purposes(left, right)
        if wording and (odd := transposed(left, right) or odd_words(left, right, spoken_for)):
            said, unsaid = ((" ".join(words)[:LONGEST_PHRASE],) if words else () for words in odd)
            differences.append(Difference("wording", said, unsaid, "stated" if said and unsaid else "one-sided"))
        return agreed, differences

    def _compare_options(self, left: Extraction, right: Extraction, differences: list[Difference]) -> set[str]:
        """Returns the words of either title that spell out an option of the other offer."""
        echoed = set[str]()
        for own, other in ((left, right), (right, left)):
            if not self._no_options.issuperset(own.attributes) and (
                read := options_against(own, other, self._no_options)
            ):
                echoed |= read.echoed
                if read.unmet:
                    said = (" ".join(read.added)[:LONGEST_PHRASE],)
                    differences.append(
                        Difference(OPTION, read.unmet, said) if own is left else Difference(OPTION, said, read.unmet)
                    )
        return echoed


def _purposes(left: Extraction, right: Extraction) -> Iterator[Difference]:
    for own, other in ((left, right), (right, left)):
        if made_for(own, other) and "accessory" not in other.attributes:  # "case for Pixa 4" is "Pixa 4 case"
            part = own.attributes.get("accessory")
            said = part or (" ".join(own.serves),)
            sides: tuple[Values, Values] = (said, ()) if own is left else ((), said)
            yield Difference("part", *sides, "one-sided") if part else Difference("made for", *sides)


def _one_sided(left: Extraction, right: Extraction, conflicts: Sequence[Difference]) -> Iterator[Difference]:
    for name in MARKS:
        ours, theirs = left.attributes.get(name, ()), right.attributes.get(name, ())
        if ours == theirs or any(each.attribute == name for each in conflicts):
            continue
        if _unechoed(name, left, right) or _unechoed(name, right, left):
            yield Difference(name, ours, theirs, "one-sided")


def _unechoed(name: str, own: Extraction, other: Extraction) -> bool:
    """Whether `own` states a value that `other` does not. '24 tablets' echoes '24 pcs', and 'iPadPro' echoes 'pro'."""
    known = (*other.attributes.get(name, ()), *MARKS[name], *other.numbers)
    return any(
        value not in known
        and _NUMERALS.get(value) not in other.words
        and not any(_holds(word, value) for word in other.words if word not in own.words)
        for value in own.attributes.get(name, ())
    )


def _holds(word: str, value: str) -> bool:
    return value.isalpha() and (value in _LETTERS.findall(word) or (len(value) > 2 and word.endswith(value)))
