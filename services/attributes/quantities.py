"""Numbers with units, and packs."""

import re
from functools import lru_cache

from offermatch.services.attributes.units import COUNTED, unit_of
from offermatch.services.attributes.vocabulary import Unit, Vocabulary

Found = dict[str, list[str]]

_NUMBER = r"\d{1,2}\ 000|\d{1,7}(?:[.,]\d{1,3})?"
_QUANTITY = r"""(?=\d)(?<![a-z\d])(?<!\d[.,])(?<![a-z\d]-)
    (?P<before>(?:(?:NUMBER)\ ?[x*]\ ?){1,2}|\d\d?(?:\ {1,2}|-)\d\d?/(?=(?:[2348]|16|32)(?![\d.,]))|(?:NUMBER)[-/])?
    (?P<number>NUMBER)(?P<gap>\ |-|\ -\ )?
    (?P<unit>fl\.?\ ?oz|'?[a-z]{1,14}(?:/s(?:e[ck])?)?|"|''|%)
    (?:\ ?[x*]\ ?(?P<after>\d{1,3})(?![\d.,]|\ ?(?:["']|(?:MEASURED)\b)))?(?![a-z\d])"""
# 28x40, 0,5 and 2nd
_SPELLINGS = re.compile(r"([0-9](?<![a-z\d].)\d{0,3})(x(?=\d{1,4}\b)|,(?=\d\d?\b)|(?:st|nd|rd|th)\b)")
_RESPELLED = {"x": " x ", ",": "."}
_SIGNED = re.compile(r"([-+])(?<![^ (].)(\d\d?)[.,](\d\d?)(?!\d)")  # dioptres
_TIMES_FIRST = re.compile(r"(\d{1,3}) ?x (?=[a-z])")
_TIMES_LAST = re.compile(r"(?<=[a-z;]) +\(?x ?(\d\d?)\)?$")
_DIGIT = re.compile("[0-9]")
_NUMBERS = re.compile(_NUMBER)
_PACKED = ("volume", "weight", "storage", "pack", "count")  # 6 x 330 ml is a pack; 50 x 60 cm is not


class Quantities:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        cues = "|".join(map(re.escape, sorted(vocabulary.pack_of)))
        measured = "|".join(re.escape(each) for each, unit in vocabulary.units.items() if unit.attribute not in COUNTED)
        self._quantity = re.compile(_QUANTITY.replace("NUMBER", _NUMBER).replace("MEASURED", measured), re.VERBOSE)
        self._pack_of = re.compile(rf"\b(?:{cues}) (\d{{1,3}}|\d\d[05]0)\b(?![.,]\d)")
        # Looks behind numbers only, which is several times as fast as looking for each cue.
        behind = "|".join(f"(?<={re.escape(cue)} .)" for cue in sorted(vocabulary.pack_of))
        self._follows_pack_cue = re.compile(rf"[0-9](?<= .)(?:{behind})").search
        self._normal_form = lru_cache(maxsize=65_536)(self._format)
        self.fact = lru_cache(maxsize=65_536)(self._fact)
        self.amount = lru_cache(maxsize=65_536)(self._amount)

    def take(self, normal: str, found: Found) -> str:
        """Adds the quantities in normal text to `found`, and returns the text without them."""
        if not _DIGIT.search(normal):
            return normal
        rest = self._quantity.sub(lambda match: self._take_one(match, found), normal)
        rest = _SPELLINGS.sub(lambda number: number[1] + _RESPELLED.get(number[2], ""), rest)
        for sign, whole, fraction in _SIGNED.findall(rest) if "." in rest else ():
            found.setdefault("signed number", []).append(f"{sign}{int(whole)}.{fraction:0<2}")
        pack = (self._follows_pack_cue(rest) and self._pack_of.search(rest)) or _TIMES_FIRST.match(rest)
        # In a short title, a last "x10" is more likely the model.
        if not pack and rest.count(" ") > 3:
            pack = _TIMES_LAST.search(rest, len(rest) - 12)
        if pack:
            found.setdefault("pack", []).append(str(int(pack[1])))
            return f"{rest[: pack.start()]} {rest[pack.end() :]}"
        return rest

    def _take_one(self, match: re.Match[str], found: Found) -> str:
        before, number, _, spelling, after = match.groups()
        unit = unit_of(match, self._vocabulary)
        if unit is None or (unit.attribute == "pack" and self._counts_what_follows(match)):
            return match[0]
        others, kept = _NUMBERS.findall(before or after or ""), ""
        if before and before.endswith("/"):
            if _is_fraction(others[-1], number, unit):
                whole = int(others[0]) if len(others) > 1 else 0
                others, number = [], f"{whole + int(others[-1]) / int(number):.4f}"
            elif len(others) > 1:  # "Pixa 12 4/8 GB"
                kept = others.pop(0)
        elif before and before.endswith("-") and not _is_range(others[0], number, unit):
            kept = others.pop()
        is_pack = unit.attribute in _PACKED and not (before or "").endswith(("-", "/")) and len(others) == 1
        if is_pack and others[0].isdecimal():
            packs = int(others.pop())
            if unit.attribute == "pack":
                number = str(packs * int(_to_float(number, unit)))
            else:
                found.setdefault("pack", []).append(str(packs))
        found.setdefault(unit.attribute, []).extend(self._normal_form(each, unit) for each in [*others, number])
        # What is counted stays a word: "30 tablets" is "tablets, 30 pcs".
        return f"{kept} ; {spelling} " if unit.attribute in COUNTED and len(spelling) > 3 else f"{kept} ; "

    def _counts_what_follows(self, match: re.Match[str]) -> bool:
        """In "Omega 3 pack of 2" the pack is 2, and in "6 pack of 12 oz cans" it is 6."""
        if not (pack := self._pack_of.match(match.string, match.start("unit"))):
            return False
        follows = self._quantity.match(match.string, pack.start(1))
        return not (follows and unit_of(follows, self._vocabulary))

    def _format(self, number: str, unit: Unit) -> str:
        amount = _to_float(number, unit) * unit.size
        if unit.attribute == "storage" and round(amount / unit.size, 3) % 1024 == 0:
            amount = amount / 1024 * 1000  # shops write 1 TB as 1024 GB too
        units = self._vocabulary.measures[unit.attribute].units
        fitting = [symbol for symbol, size in units.items() if size <= amount]
        symbol = max(fitting, key=units.__getitem__) if fitting else min(units, key=units.__getitem__)
        digits = f"{amount / units[symbol]:.3f}".rstrip("0").rstrip(".")
        return digits if unit.attribute in COUNTED else f"{digits} {symbol}"

    def _fact(self, name: str, value: str) -> str:
        measure = self._vocabulary.measures.get(name)
        amount = self.amount(value) if measure and measure.tolerance else None
        if name in COUNTED:  # shops write "6 pack" and "6 pcs" for one thing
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


def _is_range(low: str, high: str, unit: Unit) -> bool:
    """18-55 mm is, and the article number in 40217-500 g is not."""
    return _to_float(low, unit) < _to_float(high, unit) or len(low) <= len(high)


def _to_float(number: str, unit: Unit) -> float:
    whole, _, fraction = number.replace(" ", "").replace(",", ".").partition(".")
    # 1,500 ml is thousands, and 1,500 l is not.
    if len(fraction) == 3 and int(whole) and unit.size <= 1:
        return float(whole + fraction)
    return float(f"{whole}.{fraction}")
