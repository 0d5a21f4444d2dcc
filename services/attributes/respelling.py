"""What has to be read before a text is transliterated.

In Latin letters the Arabic for grams is the Polish for IU, and the Russian for used is the Turkish for "this". So a
vocabulary's words in other scripts are found in their own script, and give way to a Latin spelling of the same meaning.
"""

import re
import unicodedata
from collections.abc import Iterable

from offermatch.services.attributes.text import (
    NON_LATIN,
    UNSPACED,
    compatible,
    in_other_script,
    normal_text,
    plain_text,
    without_markup,
)
from offermatch.services.attributes.vocabulary import Vocabulary

_LETTER = r"(?:[^\W\d_]|[\u0900-\u0dff])"  # Indic vowel signs are no letters to `re`
_SHORT_WORD = rf"{_LETTER}{{1,4}}+(?!{_LETTER})"  # a longer one is no Latin unit by chance
_DIGITS = "0-9\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u0e50-\u0e59"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_TIMES = re.compile(r"[хχ](?<![^\W\d_].)(?![^\W\d_])")  # Cyrillic and Greek look-alikes of x
_HEBREW_QUOTE = re.compile(r"""["'`׳״]["'`׳״]?(?=[א-ת])""")
_AT_LEAST = re.compile(r"(?<![\w.,+-])(?:([^\W\d_]{1,20}) )?(\d{1,4})\+(?![\w+])")


class Respelling:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._units = _variants(vocabulary.native_units.items())
        self._terms = _variants(vocabulary.native_terms.items())
        self._unit = re.compile(rf"([{_DIGITS}]) ?(?=[{NON_LATIN}])(?:({_any_of(self._units)})|({_SHORT_WORD}))")
        self._term = re.compile(_any_of(self._terms, whole=True))

    def normal(self, text: str) -> str:
        """Like `normal_text`, with the vocabulary's help."""
        text = without_markup(text)
        if not text.isascii():
            text = compatible(text)
            if in_other_script(text):
                text = _HEBREW_QUOTE.sub("", text.casefold())
                text = _TIMES.sub("x", text) if "х" in text or "χ" in text else text
                text = self._term.sub(self._latin_term, self._unit.sub(self._latin_unit, text))
        return plain_text(_AT_LEAST.sub(self._at_least, text) if "+" in text else text)

    def _latin_unit(self, match: re.Match[str]) -> str:
        digit, known, unknown = match.groups()
        if latin := self._units.get(known):
            return f"{digit} {latin} " if _UNSPACED.match(known) else f"{digit} {latin}"
        word = known or unknown
        return f"{digit}; {word}" if normal_text(word.split()[0]) in self._vocabulary.units else match[0]

    def _latin_term(self, match: re.Match[str]) -> str:
        return f" {self._terms[match[0]] or match[0]} "

    def _at_least(self, match: re.Match[str]) -> str:
        """The sign in "age 8+" names no edition, so it stays with its number. That in "iPhone 8+" does."""
        return match[0] if (match[1] or "").lower() in self._vocabulary.plus_series else f"{match[0][:-1]}plus"


def _variants(spellings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each spelling as titles are folded, and as Greek capitals are: without accents."""
    variants: dict[str, str] = {}
    for spelling, latin in spellings:
        folded = _HEBREW_QUOTE.sub("", compatible(spelling).casefold())
        bare = unicodedata.normalize("NFC", unicodedata.normalize("NFD", folded).replace("\u0301", ""))
        variants |= {folded: latin, bare: latin}
    return variants


def _any_of(spellings: Iterable[str], whole: bool = False) -> str:
    """The longest of them. In a script with spaces it must end a word, and start one too if `whole`."""
    endings: dict[str, list[str]] = {}
    for spelling in sorted(filter(None, spellings), key=len, reverse=True):
        end = r"(?!\d)" if spelling[-1].isdecimal() else f"(?!{_LETTER})"
        endings.setdefault(spelling[0], []).append(re.escape(spelling[1:]) + ("" if _UNSPACED.match(spelling) else end))
    # One branch for each first letter, with the look-behind after it, lets `re` skip to where a spelling may start.
    start = f"(?<!{_LETTER}.)" if whole else ""
    return "|".join(
        f"{re.escape(first)}{'' if _UNSPACED.match(first) else start}(?:{'|'.join(rests)})"
        for first, rests in endings.items()
    )
