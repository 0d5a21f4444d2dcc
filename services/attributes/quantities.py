"""Numbers with units, and packs."""

import re
from functools import lru_cache

from offermatch.services.attributes.vocabulary import Unit, Vocabulary

Found = dict[str, list[str]]

_NUMBER = r"\d{1,7}(?:[.,]\d{1,3})?"
_QUANTITY = re.compile(
    rf"""(?=\d)(?<![a-z\d])(?<!\d[.,])(?<![a-z\d]-)
    (?P<before>(?:{_NUMBER}\ ?[x*]\ ?){{1,2}}|{_NUMBER}[-/])?
    (?P<number>{_NUMBER})(?P<gap>\ |-|\ -\ )?
    (?P<unit>fl\.?\ ?oz|[a-z]{{1,14}}(?:/s(?:e[ck])?)?|"|''|%)
    (?:\ ?[x*]\ ?(?P<after>\d{{1,3}})(?![\d.,]|\ ?[a-z"']{{1,2}}\b))?(?![a-z\d])""",
    re.VERBOSE,
)
# 28x40, 0,5 and 2nd
_SPELLINGS = re.compile(r"(\d(?<![a-z\d].)\d{0,3})(x(?=\d{1,4}\b)|,(?=\d\d?\b)|(?:st|nd|rd|th)\b)")
_RESPELLED = {"x": " x ", ",": "."}
_SIGNED = re.compile(r"([-+])(?<![^ (].)(\d\d?)[.,](\d\d?)(?!\d)")  # dioptres
_TIMES_FIRST = re.compile(r"(\d{1,3}) ?x (?=[a-z])")
_TIMES_LAST = re.compile(r"(?<=[a-z;]) +\(?x ?(\d\d?)\)?$")
_NUMBERS = re.compile(_NUMBER)
_PACKED = ("volume", "weight", "storage", "pack", "count")  # 6 x 330 ml is a pack; 50 x 60 cm is not
_COUNTED = ("pack", "count")
_NETWORKS = ("2g", "3g", "4g", "5g")


class Quantities:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        cues = "|".join(map(re.escape, sorted(vocabulary.pack_of)))
        self._pack_of = re.compile(rf"\b(?:{cues}) (\d{{1,4}})\b(?![.,]\d)")
        self._normal_form = lru_cache(maxsize=65_536)(self._format)
        self.fact = lru_cache(maxsize=65_536)(self._fact)
        self.amount = lru_cache(maxsize=65_536)(self._amount)

    def take(self, normal: str, found: Found) -> str:
        """Adds the quantities in normal text to `found`, and returns the text without them."""
        rest = _QUANTITY.sub(lambda match: self._take_one(match, found), normal)
        rest = _SPELLINGS.sub(lambda number: number[1] + _RESPELLED.get(number[2], ""), rest)
        for sign, whole, fraction in _SIGNED.findall(rest):
            found.setdefault("signed number", []).append(f"{sign}{whole}.{fraction:0<2}")
        pack = self._pack_of.search(rest) or _TIMES_FIRST.match(rest)
        # In a short title, a last "x10" is more likely the model.
        if not pack and rest.count(" ") > 3:
            pack = _TIMES_LAST.search(rest, len(rest) - 12)
        if pack:
            found.setdefault("pack", []).append(str(int(pack[1])))
            return f"{rest[: pack.start()]} {rest[pack.end() :]}"
        return rest

    def _take_one(self, match: re.Match[str], found: Found) -> str:
        before, number, gap, spelling, after = match.groups()
        unit = self._vocabulary.units.get("floz" if spelling.endswith("oz") and spelling != "oz" else spelling)
        # "4 To" is a size at the end of a phrase, and a preposition inside one.
        loose = gap and gap != "-" and match.string[match.end() : match.end() + 2].strip()[:1].isalnum()
        ambiguous = (loose and spelling in self._vocabulary.glued_units) or match[0] in _NETWORKS
        if unit is None or ambiguous or not number.strip("0.,"):
            return match[0]
        others = _NUMBERS.findall(before or after or "")
        if before and before.endswith("/") and _is_fraction(others[0], number, unit):
            others, number = [], f"{int(others[0]) / int(number):.3f}"
        is_pack = unit.attribute in _PACKED and not (before or "").endswith(("-", "/")) and len(others) == 1
        if is_pack and others[0].isdecimal():
            packs = int(others.pop())
            if unit.attribute == "pack":
                number = str(packs * int(_to_float(number, unit)))
            else:
                found.setdefault("pack", []).append(str(packs))
        found.setdefault(unit.attribute, []).extend(self._normal_form(each, unit) for each in [*others, number])
        # What is counted stays a word: "30 tablets" is "tablets, 30 pcs".
        return f" ; {spelling} " if unit.attribute in _COUNTED and len(spelling) > 3 else " ; "

    def _format(self, number: str, unit: Unit) -> str:
        amount = _to_float(number, unit) * unit.size
        if unit.attribute == "storage" and amount % 1024 == 0:
            amount = amount / 1024 * 1000  # shops write 1 TB as 1024 GB too
        units = self._vocabulary.measures[unit.attribute].units
        fitting = [symbol for symbol, size in units.items() if size <= amount]
        symbol = max(fitting, key=units.__getitem__) if fitting else min(units, key=units.__getitem__)
        digits = f"{amount / units[symbol]:.3f}".rstrip("0").rstrip(".")
        return digits if unit.attribute in _COUNTED else f"{digits} {symbol}"

    def _fact(self, name: str, value: str) -> str:
        measure = self._vocabulary.measures.get(name)
        amount = self.amount(value) if measure and measure.tolerance else None
        if name in _COUNTED:  # shops write "6 pack" and "6 pcs" for one thing
            return f"pack={value}"
        return f"{name}={value}" if amount is None else f"{name}={amount:.2g}"

    def _amount(self, normal_form: str) -> float | None:
        """The size of a quantity in its attribute's base unit."""
        digits, _, symbol = normal_form.partition(" ")
        unit = self._vocabulary.symbols.get(symbol)
        return float(digits) * unit.size if unit and digits.replace(".", "", 1).isdecimal() else None


def _is_fraction(above: str, below: str, unit: Unit) -> bool:
    """3/4 in is, and 8/128 GB is two amounts."""
    return (
        unit.attribute != "storage"
        and above.isdecimal()
        and below in ("2", "3", "4", "8", "16", "32")
        and int(above) < int(below)
    )


def _to_float(number: str, unit: Unit) -> float:
    whole, _, fraction = number.replace(",", ".").partition(".")
    # 1,500 ml is thousands, and 1,500 l is not.
    if len(fraction) == 3 and int(whole) and unit.size == 1:
        return float(whole + fraction)
    return float(f"{whole}.{fraction}")
