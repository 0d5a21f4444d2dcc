"""A value that comes with its name, from a field or from the tagger: "Farbe: Grün" is the colour green."""

from collections.abc import Callable
from functools import lru_cache

from offermatch.services.attributes.closed_lists import find_terms, whole_size
from offermatch.services.attributes.quantities import Found, Quantities
from offermatch.services.attributes.text import WORD
from offermatch.services.attributes.vocabulary import Vocabulary

LONGEST_VALUE = 80
NOT_READ = ("model", "gtin")  # identifiers have their own rules


class NamedValues:
    def __init__(self, vocabulary: Vocabulary, quantities: Quantities, normal: Callable[[str], str]) -> None:
        self._vocabulary, self._quantities, self._normal = vocabulary, quantities, normal
        self._cached = lru_cache(maxsize=65_536)(self._read)

    def read(self, name: str, text: str) -> Found:
        """The result is shared: do not change it."""
        return self._cached(name[:LONGEST_VALUE], text[:LONGEST_VALUE])

    def within(self, normal: str) -> Found:
        """The quantities and listed values in any normal text."""
        found: Found = {}
        find_terms(WORD.findall(self._quantities.take(normal, found)), self._vocabulary, found)
        return found

    def _read(self, spelling: str, text: str) -> Found:
        name, normal = self._vocabulary.name(spelling), self._normal(text)
        plain = " ".join(WORD.findall(normal))
        if name == "brand":
            return {name: [brand]} if (brand := self._vocabulary.brand(text)) else {}
        if not plain or not name or name in NOT_READ or plain.replace(" ", "") in self._vocabulary.no_value:
            return {}
        # "New" is an everyday word in a title, so the vocabularies list it only after its name.
        within = self.within(self._normal(f"condition {text}") if name == "condition" else normal)
        if name in within:
            return {name: within[name]}
        measured = {attribute: values for attribute, values in within.items() if attribute in self._vocabulary.measures}
        if name == "size" and not measured:
            return {name: [whole_size(plain.split()) or plain]}
        if name == "pack" and plain.isdecimal():
            return {name: [str(int(plain))]}
        if name in ("size", "amount", "condition") or name in self._vocabulary.measures:
            # "1 piece" is what shops fill in when they do not know.
            return {
                attribute: values for attribute, values in measured.items() if (attribute, values) != ("count", ["1"])
            }
        return {name: [value for values in measured.values() for value in values] or [plain]}
