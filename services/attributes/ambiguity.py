"""Two values that differ as they are written, and may still describe one product."""

from math import floor

from offermatch.services.attributes.quantities import Quantities
from offermatch.services.attributes.units import COUNTED
from offermatch.services.attributes.vocabulary import Measure, Vocabulary
from offermatch.services.domain.offers import Extraction

_SUMMED = ("weight", "volume", "storage", *COUNTED)
_LABEL_ROUNDING = 0.06  # labels give 1 oz as 30 g
_CONVERTED_DIGITS = 4
_SMALLEST_ROUNDED = 10
_CONTINENTAL_SIZES = 20  # numbers below this are British or American shoe and dress sizes


class Ambiguity:
    def __init__(self, vocabulary: Vocabulary, quantities: Quantities) -> None:
        self._measures, self._size_systems = vocabulary.measures, vocabulary.size_systems
        self._amount = quantities.amount

    def explains(self, name: str, left: Extraction, right: Extraction) -> bool:
        """Whether the conflict between what both offers state of this attribute may be one of notation."""
        if name == "size":
            return self._scales(left).isdisjoint(self._scales(right))
        measure = self._measures.get(name)
        return measure is not None and (
            self._covered(name, measure, left, right) or self._covered(name, measure, right, left)
        )

    def _covered(self, name: str, measure: Measure, own: Extraction, other: Extraction) -> bool:
        """Whether each of its values is one of the other's in another notation."""
        ours, theirs = own.attributes[name], other.attributes[name]
        return all(
            value in theirs
            or any(
                self._rounded(measure, value, rival)
                or (name in _SUMMED and self._summed(name, (value, own), (rival, other)))
                for rival in theirs
                if rival not in ours
            )
            for value in ours
        )

    def _rounded(self, measure: Measure, value: str, rival: str) -> bool:
        """13 in and 13.6 in; 3.3 fl oz and 100 ml; 110 V and 127 V."""
        low, high = sorted(map(self._number, (value, rival)))
        if any({low, high}.issubset(rating) for rating in measure.ratings):
            return True
        if measure.rounded and low >= _SMALLEST_ROUNDED:
            return low == floor(high) or high == floor(low + 0.5)
        converted = bool(measure.converted) and _is_converted(value) != _is_converted(rival)
        return converted and high - low <= _LABEL_ROUNDING * high

    def _summed(self, name: str, *sides: tuple[str, Extraction]) -> bool:
        """One gives the amount of a piece, and the other that of all: 2 x 75 ml and 150 ml."""
        (each, small), (total, large) = sorted(sides, key=lambda side: self._number(side[0]))
        tolerance, whole = self._measures[name].tolerance, self._number(total)
        pieces = [self._number(value) for kind, value in _pieces(small) if (kind, value) != (name, each)]
        if any(kind != name for kind, _ in _pieces(large)):
            # Both count their pieces, and doubling is how sizes grow: 2 x 75 ml is not 2 x 150 ml.
            pieces, tolerance = [times for times in pieces if times > 2], 1e-6
        return any(abs(self._number(each) * times - whole) <= tolerance * whole for times in pieces)

    def _number(self, value: str) -> float:
        return self._amount(value) or (float(value) if value.isdecimal() else 0.0)

    def _scales(self, extraction: Extraction) -> set[str]:
        """Sizes compare only on one scale: 52 may be L, and UK 8 may be US 9."""
        systems = self._size_systems.intersection(extraction.words) or self._size_systems
        scales = set[str]()
        for size in extraction.attributes["size"]:
            whole = size.partition(" ")[0].partition(".")[0]
            if not whole.isdecimal():
                scales.add("letters")
            else:
                scales.update(systems if int(whole) < _CONTINENTAL_SIZES else ["continental"])
        return scales


def _pieces(extraction: Extraction) -> list[tuple[str, str]]:
    return [(name, value) for name in COUNTED for value in extraction.attributes.get(name, ())]


def _is_converted(value: str) -> bool:
    """Nobody writes 97.593 ml."""
    digits = value.partition(" ")[0]
    return "." in digits and len(digits.replace(".", "").strip("0")) >= _CONVERTED_DIGITS
