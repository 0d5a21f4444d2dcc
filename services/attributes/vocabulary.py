"""The words that extraction knows, read from TOML files. `vocabularies/units.toml` and `en.toml` show the form."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from offermatch.services.attributes.text import in_other_script, normal_text, normal_words, squash
from offermatch.services.domain.errors import OffermatchError

SHIPPED = Path(__file__).with_name("vocabularies")
_Size = Annotated[float, msgspec.Meta(gt=0, lt=1e12)]
Synonyms = dict[str, list[str]]


class Measure(msgspec.Struct, forbid_unknown_fields=True):
    units: Annotated[dict[str, _Size], msgspec.Meta(min_length=1)]  # the symbols that normal forms use, by size
    converted: dict[str, _Size] = {}  # symbols that are read, but not written
    tolerance: float = 0.0
    rounded: bool = False  # shops drop its fraction: 13 in for 13.6 in
    ratings: list[list[float]] = []  # amounts that name one standard


class Homograph(msgspec.Struct, forbid_unknown_fields=True):
    """A unit's spelling that means something else beside certain words: the G of "2.5G LAN"."""

    beside: frozenset[str]  # words anywhere in the text
    numbers: frozenset[str] = frozenset()  # only after these, if any are given
    means: str | None = None  # another unit's symbol


class _Cues(msgspec.Struct, forbid_unknown_fields=True):
    glued_units: list[str] = []
    no_units: list[str] = []
    other_units: list[str] = []
    plus_series: list[str] = []
    size_systems: list[str] = []
    pack_of: list[str] = []
    size: list[str] = []
    included: list[str] = []
    serves: list[str] = []
    sales_talk: list[str] = []
    no_value: list[str] = []


class _File(msgspec.Struct, forbid_unknown_fields=True):
    measures: dict[str, Measure] = {}
    units: Synonyms = {}
    homographs: dict[str, list[Homograph]] = {}
    values: dict[str, Synonyms] = {}
    names: Synonyms = {}
    brands: Synonyms = {}
    cues: _Cues = msgspec.field(default_factory=_Cues)


class Unit(NamedTuple):
    attribute: str
    size: float


class Term(NamedTuple):
    words: list[str]
    attribute: str
    value: str  # empty for a phrase that only hides a shorter term: "red bull"


class Vocabulary:
    """The shipped files, then the user's. A later file wins a word that both list."""

    def __init__(self, extra: Sequence[Path] = ()) -> None:
        files = [_read(path) for path in [*sorted(SHIPPED.glob("*.toml")), *extra]]
        self.measures = {name: measure for file in files for name, measure in file.measures.items()}
        self.symbols = {
            symbol: Unit(name, size)
            for name, measure in self.measures.items()
            for symbol, size in (measure.units | measure.converted).items()
        }
        self.units = {normal_text(symbol): unit for symbol, unit in self.symbols.items()}
        self.glued_units = {normal_text(word) for file in files for word in file.cues.glued_units}
        self.other_units = {normal_text(word) for file in files for word in file.cues.other_units}
        # Spellings in other scripts, each with a Latin one that stands in for it. An empty one hides shorter ones.
        self.native_units = {word: "" for file in files for word in file.cues.no_units}
        self.native_terms: dict[str, str] = {}
        self._add_units(list(_pairs(file.units for file in files)))
        self.homographs: dict[str, list[Homograph]] = {}
        for spelling, senses in (each for file in files for each in file.homographs.items()):
            self.homographs.setdefault(normal_text(spelling), []).extend(map(self._in_normal_form, senses))

        self.names = {_squashed(spelling): name for name, spelling in _pairs(file.names for file in files)}
        self.brands = {_squashed(alias): _squashed(brand) for brand, alias in _pairs(file.brands for file in files)}
        self.no_value = {_squashed(word) for file in files for word in file.cues.no_value}
        self.sales_talk = {normal_text(word) for file in files for word in file.cues.sales_talk}
        self.serves_cues = {normal_text(word) for file in files for word in file.cues.serves}
        self.plus_series = {word.lower() for file in files for word in file.cues.plus_series}
        self.size_systems = {normal_text(word) for file in files for word in file.cues.size_systems}
        self.pack_of = {normal_text(word) for file in files for word in file.cues.pack_of}
        self.size_cues = {normal_text(word) for file in files for word in file.cues.size}
        self.included_cues = {normal_text(word) for file in files for word in file.cues.included} | {"+"}

        self.terms: dict[str, list[Term]] = {}  # by first word, longest first
        self._add_values(files)

    def _unit(self, symbol: str) -> Unit:
        if symbol not in self.symbols:
            raise OffermatchError(f"A vocabulary spells the unknown unit {symbol!r}", "Add it under [measures].")
        return self.symbols[symbol]

    def _add_units(self, spellings: list[tuple[str, str]]) -> None:
        self.units |= {normal_text(each): self._unit(symbol) for symbol, each in spellings if not in_other_script(each)}
        plain = (each for each in self.units if each.isalpha() and each not in self.glued_units)
        # Three letters are best: fewer are often a code's, and more stay in the text as the thing counted.
        latin = {self.units[each]: each for each in sorted(plain, key=lambda each: -abs(len(each) - 2.9))}
        for symbol, spelling in spellings:
            if in_other_script(spelling):
                self.native_units[spelling] = latin.get(self._unit(symbol), symbol)

    def _in_normal_form(self, sense: Homograph) -> Homograph:
        if sense.means:
            self._unit(sense.means)
        return msgspec.structs.replace(sense, beside=frozenset(map(normal_text, sense.beside)))

    def _add_values(self, files: Sequence[_File]) -> None:
        listed = [
            [(self.name(name), *each) for name, values in file.values.items() for each in _pairs([values])]
            for file in files
        ]
        latin = {(name, value): each for rows in listed for name, value, each in rows if not in_other_script(each)}
        for file, rows in zip(files, listed, strict=True):
            for attribute, value, spelling in rows:
                if in_other_script(spelling) and (not value or (attribute, value) in latin):
                    self.native_terms[spelling] = latin[attribute, value] if value else ""
                else:
                    self._add_term(Term(normal_words(spelling), attribute, value))
            for brand, alias in _pairs([file.brands]):
                self._add_term(Term(normal_words(alias), "alias", " ".join(normal_words(brand))))

    def _add_term(self, term: Term) -> None:
        if term.words:
            known = self.terms.get(term.words[0], [])
            self.terms[term.words[0]] = sorted([term, *known], key=lambda each: -len(each.words))

    def name(self, spelling: str) -> str:
        """An attribute's name in normal form."""
        words = normal_words(spelling)
        return self.names.get("".join(words)) or " ".join(words)

    def brand(self, spelling: str) -> str | None:
        brand = _squashed(spelling)
        return None if not brand or brand in self.no_value else self.brands.get(brand, brand)


def _squashed(text: str) -> str:
    return squash(normal_text(text))


def _pairs(tables: Iterable[Synonyms]) -> Iterable[tuple[str, str]]:
    return ((normal, spelling) for table in tables for normal, spellings in table.items() for spelling in spellings)


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _File)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise OffermatchError(f"The vocabulary {path} cannot be read: {error}", "See docs/attributes.md.") from None
