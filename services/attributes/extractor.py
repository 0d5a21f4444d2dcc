"""An offer in, its extracted fields out. The title speaks first, then the fields, then the description.

What is only guessed (by the tagger or the classifier, or from the description) becomes a hint.
"""

import re
from collections.abc import Sequence
from hashlib import blake2b
from itertools import compress
from typing import Protocol

from offermatch.services.attributes.classifier import Cues, classify
from offermatch.services.attributes.closed_lists import find_terms, served_words
from offermatch.services.attributes.codes import model_codes
from offermatch.services.attributes.gtins import sound_gtin
from offermatch.services.attributes.named_values import LONGEST_VALUE, NOT_READ, NamedValues
from offermatch.services.attributes.quantities import Found, Quantities
from offermatch.services.attributes.respelling import Respelling
from offermatch.services.attributes.tagging.tagger import Span, Tagger
from offermatch.services.attributes.text import WORD, normal_text, squash
from offermatch.services.attributes.tokenizer import tokenize
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Attributes, Extraction, Offer

READ_TITLE = 5_000  # characters
READ_DESCRIPTION = 600
MOST_FIELDS = 32
MOST_VALUES = 6
_DIGITS = re.compile("[0-9][0-9]*")  # faster than [0-9]+, since `re` skips to a first character
_DESCRIBED = ("storage", "volume", "colour")  # the rest, in a description, is too often about something else
_SHORTEST_KEY_CODE = 5
_BLANK_PICTURES = (0, 1 << 63, (1 << 64) - 1)  # the hashes of plain images


class Reader(Protocol):
    def read(self, offers: Sequence[Offer]) -> list[Extraction]: ...


class Extractor:
    def __init__(self, vocabulary: Vocabulary, tagger: Tagger | None = None, cues: Cues | None = None) -> None:
        self.tagger = tagger or Tagger()
        self._vocabulary, self._cues = vocabulary, cues or {}
        self._quantities = Quantities(vocabulary)
        self._normal = Respelling(vocabulary).normal
        self._named = NamedValues(vocabulary, self._quantities, self._normal)
        self._units = vocabulary.other_units.union(vocabulary.units)
        self._guesses_only_brands = {*map(vocabulary.name, self.tagger.names)} <= {"brand", *NOT_READ}

    def read(self, offers: Sequence[Offer]) -> list[Extraction]:
        wanted = list(map(self._gains_from_tags, offers))
        tagged = iter(self.tagger.tag(list(compress(offers, wanted))))
        return [
            self.read_tagged(offer, next(tagged) if gains else ()) for offer, gains in zip(offers, wanted, strict=True)
        ]

    def _gains_from_tags(self, offer: Offer) -> bool:
        """A guess gives way to a field, and the shipped tagger guesses only brands."""
        return not (self._guesses_only_brands and offer.brand and self._named.read("brand", offer.brand))

    def read_tagged(self, offer: Offer, spans: Sequence[Span]) -> Extraction:
        title = self._normal(offer.title[:READ_TITLE])
        squashed = squash(title)
        found: Found = {}
        rest = self._quantities.take(title, found)
        quantities = [value.replace(" ", "").lower() for values in found.values() for value in values]
        words = find_terms(WORD.findall(rest), self._vocabulary, found)
        serves = served_words(words, self._vocabulary)
        codes = model_codes(rest, self._units)
        hints = self._read_fields(offer, found)

        mpn = normal_text(offer.mpn[:LONGEST_VALUE]) if offer.mpn else ""
        if mpn and not (code := squash(mpn)).isalpha() and len(code) > 2 and len(set(code)) > 1:
            codes = [code, *(other for other in codes if other != code)]
            if code not in squashed:
                title, squashed = f"{title} {mpn}", f"{squashed} {code}"
                words.append(code)
        brand = found.pop("brand")[0] if "brand" in found else None
        if brand and brand not in squashed:
            squashed = f"{brand} {squashed}"
            words = words if brand in words else [brand, *words]
        if codes:
            found["model"] = [code.upper() for code in codes]

        description = self._normal(offer.description[:READ_DESCRIPTION]) if offer.description else ""
        hints = self._guesses(spans, words, description) | hints
        stated = _settled(found)
        weak = _settled(
            {name: each for name, each in hints.items() if name not in found and not (brand and name == "brand")}
        )
        warnings: list[str] = []
        gtin = _gtin(offer.gtin, warnings) if offer.gtin else None
        picture = int(offer.image_phash, 16) if offer.image_phash else None
        picture = None if picture in _BLANK_PICTURES else picture
        plain_numbers = dict.fromkeys(_DIGITS.findall(f"{rest} {mpn}"))
        fact = self._quantities.fact
        return Extraction(
            text=" ".join(words + quantities),
            words=tuple(dict.fromkeys(words)),
            serves=serves,
            codes=tuple(codes),
            numbers=tuple(plain_numbers | dict.fromkeys(_DIGITS.findall(title))),
            plain_numbers=len(plain_numbers),
            squashed=squashed,
            detail=squash(description),
            brand=brand,
            gtin=gtin,
            picture=picture,
            attributes=stated,
            hints=weak,
            facts=tuple(
                [
                    fact(name, value)
                    for name, each in (stated | weak).items()
                    if name not in ("model", "brand")
                    for value in each
                ]
            ),
            keys=_exact_keys(gtin, picture, codes),
            warnings=tuple(warnings),
            tokens=tokenize(offer),
        )

    def _read_fields(self, offer: Offer, found: Found) -> Found:
        """Adds what the title left unsaid, and returns the hints."""
        hints: Found = {}
        if not (offer.brand or offer.condition or offer.attributes):
            return hints
        own = [(name, text) for name, text in (("brand", offer.brand), ("condition", offer.condition)) if text]
        for name, text in [*own, *offer.attributes.items()][:MOST_FIELDS]:
            for attribute, values in self._named.read(name, text).items():
                # A weight in a field is as often the parcel's as the product's.
                (hints if attribute == "weight" else found).setdefault(attribute, values)
        return hints

    def _guesses(self, spans: Sequence[Span], words: Sequence[str], description: str) -> Found:
        guesses: Found = {}
        if description:
            # Several values of one attribute list the other variants.
            described = self._named.within(description)
            guesses = {name: described[name] for name in _DESCRIBED if len(set(described.get(name, ()))) == 1}
        for span in spans:
            guesses |= self._named.read(*span)
        return guesses | {name: [value] for name, cues in self._cues.items() if (value := classify(words, cues))}


def _settled(found: Found) -> Attributes:
    return {
        name: tuple(values if len(values) == 1 else sorted(set(values))[:MOST_VALUES]) for name, values in found.items()
    }


def _gtin(text: str, warnings: list[str]) -> str | None:
    try:
        return sound_gtin(text)
    except ValueError as error:
        warnings.append(f"gtin was ignored: {error}")
        return None


def _exact_keys(gtin: str | None, picture: int | None, codes: list[str]) -> tuple[int, ...]:
    names = [f"code {code}" for code in codes[:3] if len(code) >= _SHORTEST_KEY_CODE]
    if gtin:
        names.append(f"gtin {gtin}")
    if picture:
        names.append(f"picture {picture}")
    return tuple([int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True) for name in names])
