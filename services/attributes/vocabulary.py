"""The words that extraction knows, read from TOML files. `vocabularies/units.toml` and `en.toml` show the form."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from offermatch.services.attributes.text import normal_text, normal_words, squash
from offermatch.services.domain.errors import OffermatchError

SHIPPED = Path(__file__).with_name("vocabularies")
_Size = Annotated[float, msgspec.Meta(gt=0, lt=1e12)]
Synonyms = dict[str, list[str]]


class Measure(msgspec.Struct, forbid_unknown_fields=True):
    units: Annotated[dict[str, _Size], msgspec.Meta(min_length=1)]  # the symbols that normal forms use, by size
    converted: dict[str, _Size] = {}  # symbols that are read, but not written
    tolerance: float = 0.0


class _Cues(msgspec.Struct, forbid_unknown_fields=True):
    glued_units: list[str] = []
    pack_of: list[str] = []
    size: list[str] = []
    included: list[str] = []
    serves: list[str] = []
    sales_talk: list[str] = []
    no_value: list[str] = []


class _File(msgspec.Struct, forbid_unknown_fields=True):
    measures: dict[str, Measure] = {}
    units: Synonyms = {}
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
        for symbol, spelling in _pairs(file.units for file in files):
            if symbol not in self.symbols:
                raise OffermatchError(f"A vocabulary spells the unknown unit {symbol!r}", "Add it under [measures].")
            self.units[normal_text(spelling)] = self.symbols[symbol]

        self.names = {_squashed(spelling): name for name, spelling in _pairs(file.names for file in files)}
        self.brands = {_squashed(alias): _squashed(brand) for brand, alias in _pairs(file.brands for file in files)}
        self.no_value = {_squashed(word) for file in files for word in file.cues.no_value}
        self.sales_talk = {normal_text(word) for file in files for word in file.cues.sales_talk}
        self.serves_cues = {normal_text(word) for file in files for word in file.cues.serves}
        self.glued_units = {normal_text(word) for file in files for word in file.cues.glued_units}
        self.pack_of = {normal_text(word) for file in files for word in file.cues.pack_of}
        self.size_cues = {normal_text(word) for file in files for word in file.cues.size}
        self.included_cues = {normal_text(word) for file in files for word in file.cues.included} | {"+"}

        self.terms: dict[str, list[Term]] = {}  # by first word, longest first
        for file in files:
            for attribute, synonyms in file.values.items():
                for value, spelling in _pairs([synonyms]):
                    self._add_term(Term(normal_words(spelling), self.name(attribute), value))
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
