"""How two offers' attributes differ, and what each difference means in a catalog."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from offermatch.services.attributes.codes import sibling_codes
from offermatch.services.attributes.quantities import Quantities
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Reading

Effect = Literal["separates", "doubts", "ignored"]
Values = tuple[str, ...]

# Shops leave these out when they are the usual, so it says something when only one side states one.
MARKS: dict[str, Values] = {
    "condition": ("new",),
    "pack": ("1",),
    "edition": (),
    "accessory": (),
    "compatible": (),
    "bundle": (),
}


class Difference(NamedTuple):
    attribute: str
    left: Values
    right: Values
    kind: Literal["stated", "hinted", "one-sided"] = "stated"

    @property
    def rule(self) -> str:
        """The name under which a model or a setting gives it an effect."""
        return f"{self.attribute} on one side" if self.kind == "one-sided" else self.attribute


class Rules(Struct, forbid_unknown_fields=True):
    """The effect of each difference. One that is not listed is ignored."""

    general: dict[str, Effect] = {}
    by_category: dict[str, dict[str, Effect]] = {}

    def overridden(self, effects: Mapping[str, Effect]) -> "Rules":
        by_category = {category: {**rules, **effects} for category, rules in self.by_category.items()}
        return Rules({**self.general, **effects}, by_category)

    def of(self, category: str | None) -> Mapping[str, Effect]:
        return self.general | self.by_category[category] if category in self.by_category else self.general


class Contrast:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tolerances = {name: each.tolerance for name, each in vocabulary.measures.items() if each.tolerance}
        self._amount = Quantities(vocabulary).amount
        self.measures = frozenset(vocabulary.measures)

    def conflict(self, attribute: str, left: Values, right: Values) -> bool:
        """Each side states a value that the other lacks. Saying less is no conflict."""
        if left == right:
            return False
        if attribute == "model":
            return sibling_codes(left, right)
        return self._has_other(attribute, left, right) and self._has_other(attribute, right, left)

    def _has_other(self, attribute: str, values: Values, known: Values) -> bool:
        tolerance = self._tolerances.get(attribute)
        return any(value not in known and not (tolerance and self._near(value, known, tolerance)) for value in values)

    def _near(self, value: str, known: Values, tolerance: float) -> bool:
        amount = self._amount(value) or 0.0
        return any(abs(amount - other) <= tolerance * other for other in map(self._amount, known) if other)

    def between(self, left: Reading, right: Reading) -> tuple[list[str], list[Difference]]:
        """The attributes on which they agree, and their differences."""
        ours = left.hints | left.attributes if left.hints else left.attributes
        theirs = right.hints | right.attributes if right.hints else right.attributes
        agreed, differences = [], []
        for name, values in ours.items():
            if name not in theirs:
                continue
            if self.conflict(name, values, theirs[name]):
                hinted = name in left.hints or name in right.hints
                differences.append(Difference(name, values, theirs[name], "hinted" if hinted else "stated"))
            elif name != "model":
                agreed.append(name)
        if not (MARKS.keys().isdisjoint(ours) and MARKS.keys().isdisjoint(theirs)):
            differences += _one_sided(left, right, differences)
        return agreed, differences


def _one_sided(left: Reading, right: Reading, conflicts: Sequence[Difference]) -> Iterator[Difference]:
    for name, usual in MARKS.items():
        ours, theirs = left.attributes.get(name, ()), right.attributes.get(name, ())
        if ours == theirs or any(each.attribute == name for each in conflicts):
            continue
        if _unechoed(ours, (*theirs, *usual), right) or _unechoed(theirs, (*ours, *usual), left):
            yield Difference(name, ours, theirs, "one-sided")


def _unechoed(values: Values, known: Values, other: Reading) -> bool:
    """'24 pcs' is echoed by '24 tablets', and 'pro' by 'iPadPro'."""
    return any(
        value not in known
        and value not in other.numbers
        and (value.isdecimal() or not any(word.endswith(value) for word in other.words))
        for value in values
    )
