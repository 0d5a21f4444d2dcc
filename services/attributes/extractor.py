"""An offer in, a reading out. The title speaks first, then the fields, then the description."""

import re
from collections.abc import Sequence
from hashlib import blake2b

from offermatch.services.attributes.closed_lists import find_terms, size_value
from offermatch.services.attributes.codes import model_codes
from offermatch.services.attributes.gtins import sound_gtin
from offermatch.services.attributes.quantities import Found, Quantities
from offermatch.services.attributes.text import WORD, normal_text, squash
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Attributes, Offer, Reading

READ_TITLE = 500  # characters
READ_DESCRIPTION = 600
MOST_FIELDS = 32
MOST_VALUES = 6
LONGEST_VALUE = 80
_DIGITS = re.compile(r"\d+")
_DESCRIBED = ("storage", "volume", "colour")  # the rest, in a description, is too often about something else
_SHORTEST_KEY_CODE = 5
_BLANK_PICTURES = (0, 1 << 63, (1 << 64) - 1)  # the hashes of plain images


class Extractor:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._quantities = Quantities(vocabulary)

    def read(self, offers: Sequence[Offer]) -> list[Reading]:
        return [self._read(offer) for offer in offers]

    def _read(self, offer: Offer) -> Reading:
        title = normal_text(offer.title[:READ_TITLE])
        squashed = squash(title)
        brand = self.vocabulary.brand(offer.brand[:LONGEST_VALUE]) if offer.brand else None
        found: Found = {}
        rest = self._quantities.take(title, found)
        quantities = [value.replace(" ", "").lower() for values in found.values() for value in values]
        words = find_terms(WORD.findall(rest), self.vocabulary, found)
        codes = model_codes(rest)

        mpn = normal_text(offer.mpn[:LONGEST_VALUE]) if offer.mpn else ""
        if (code := squash(mpn)) and not code.isalpha() and len(code) > 2 and len(set(code)) > 1:
            codes = [code, *(other for other in codes if other != code)]
            if code not in squashed:
                title, squashed = f"{title} {mpn}", f"{squashed} {code}"
                words.append(code)
        if brand and brand not in squashed:
            squashed = f"{brand} {squashed}"
            words.insert(0, brand)
        if codes:
            found["model"] = [code.upper() for code in codes]

        hints: Found = {}
        self._read_fields(offer, found, hints)
        description = normal_text(offer.description[:READ_DESCRIPTION]) if offer.description else ""
        if description:
            hints = self._read_description(description) | hints

        warnings: list[str] = []
        gtin = _gtin(offer.gtin, warnings) if offer.gtin else None
        picture = int(offer.image_phash, 16) if offer.image_phash else None
        picture = None if picture in _BLANK_PICTURES else picture
        return Reading(
            text=" ".join(words + quantities),
            words=tuple(dict.fromkeys(words)),
            codes=tuple(codes),
            numbers=tuple(dict.fromkeys(_DIGITS.findall(title))),
            squashed=squashed,
            detail=squash(description),
            brand=brand,
            gtin=gtin,
            picture=picture,
            attributes=_settled(found),
            hints=_settled({name: values for name, values in hints.items() if name not in found}),
            keys=_exact_keys(gtin, picture, codes),
            warnings=tuple(warnings),
        )

    def _read_text(self, normal: str) -> Found:
        found: Found = {}
        find_terms(WORD.findall(self._quantities.take(normal, found)), self.vocabulary, found)
        return found

    def _read_fields(self, offer: Offer, found: Found, hints: Found) -> None:
        fields = [("condition", offer.condition)] if offer.condition else []
        for spelling, text in [*fields, *offer.attributes.items()][:MOST_FIELDS]:
            name = self.vocabulary.name(spelling[:LONGEST_VALUE])
            for attribute, values in self._read_field(name, normal_text(text[:LONGEST_VALUE])).items():
                # A weight in a field is as often the parcel's as the product's.
                (hints if attribute == "weight" else found).setdefault(attribute, values)

    def _read_field(self, name: str, normal: str) -> Found:
        plain = " ".join(WORD.findall(normal))
        if not plain or not name or name in ("model", "brand"):
            return {}
        if name == "condition":
            # "New" is an everyday word in a title, so only its field says it alone.
            stated = self._read_text(f"condition {normal}").get(name)
            return {name: stated} if stated else {}
        within = self._read_text(normal)
        if name in within:
            return {name: within[name]}
        measured = {attribute: values for attribute, values in within.items() if attribute in self.vocabulary.measures}
        if name in ("size", "amount") or name in self.vocabulary.measures:
            if name == "size" and not measured:
                return {name: [size_value(plain) or plain]}
            return measured or ({name: [plain]} if name == "pack" and plain.isdecimal() else {})
        return {name: sorted(value for values in measured.values() for value in values) or [plain]}

    def _read_description(self, normal: str) -> Found:
        # Several values of one attribute list the other variants.
        found = self._read_text(normal)
        return {name: found[name] for name in _DESCRIBED if len(set(found.get(name, ()))) == 1}


def _settled(found: Found) -> Attributes:
    return {name: tuple(sorted(set(values))[:MOST_VALUES]) for name, values in found.items()}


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
    return tuple(int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True) for name in names)
