"""Attributes with few possible values: colour, condition, gender, edition, accessory, clothing size."""

import re

from offermatch.services.attributes.quantities import Found
from offermatch.services.attributes.vocabulary import Term, Vocabulary

_LETTER_SIZES = {"s": "S", "m": "M", "l": "L", "small": "S", "medium": "M", "large": "L"}
_EXTRA_SIZES = {"xxs": "XXS", "xs": "XS", "xl": "XL", "xxl": "XXL", "xxxl": "3XL", "2xl": "XXL"} | {
    f"{count}xl": f"{count}XL" for count in range(3, 7)
}
_NUMBER_SIZE = re.compile(r"\d{1,3}(?:[.,]5)?")
_FRACTIONS = {"1 2": ".5", "1 3": " 1/3", "2 3": " 2/3"}
_SERVED_WITHIN = 4
_INCLUDED_WITHIN = 4  # words: "with padded leather case"


def whole_size(words: list[str]) -> str | None:
    """One word, or a shoe size with its fraction: "42 2/3"."""
    size = _size_value(words[0])
    if len(words) == 1 or not size:
        return size
    fraction = _FRACTIONS.get(" ".join(words[1:]))
    return size + fraction if fraction and size.isdecimal() else None


def _size_value(word: str) -> str | None:
    if _NUMBER_SIZE.fullmatch(word):
        return word.replace(",", ".")
    return _LETTER_SIZES.get(word) or _EXTRA_SIZES.get(word)


def find_terms(words: list[str], vocabulary: Vocabulary, found: Found) -> list[str]:
    """Adds the values that the words name, by longest match, and returns the words with synonyms in normal form."""
    normal: list[str] = []
    resume = 0
    included_until, size_cues = -1, vocabulary.size_cues
    for at, word in enumerate(words):
        if at < resume:
            continue
        if word in vocabulary.included_cues:
            included_until = at + _INCLUDED_WITHIN
        if word in vocabulary.terms and (term := _term_at(words, at, vocabulary)):
            resume = at + len(term.words)
            attribute = "bundle" if term.attribute == "accessory" and at <= included_until else term.attribute
            if term.value and attribute not in ("noise", "alias"):
                found.setdefault(attribute, []).append(term.value)
            normal += _in_normal_form(term)
            if term.value == "selling":
                resume = _drop_sales_talk(normal, words, resume, vocabulary)
        elif word != "+":
            normal.append(word)
            may_be_size = len(word) == 1 or word in _EXTRA_SIZES or words[at - 1] in size_cues
            if may_be_size and (size := _size_at(words, at, vocabulary)):
                found.setdefault("size", []).append(size)
        elif 0 < at < len(words) - 1 and words[at + 1].isalpha():
            found.setdefault("bundle", []).append("bundle")
    return normal


def served_words(words: list[str], vocabulary: Vocabulary) -> tuple[str, ...]:
    """What the offer is for: the first few words after a cue, less any that came before it."""
    if vocabulary.serves_cues.isdisjoint(words):
        return ()
    cue = next(at for at, word in enumerate(words) if word in vocabulary.serves_cues)
    passed = {*words[:cue], *vocabulary.included_cues, *vocabulary.serves_cues}
    return tuple(word for word in words[cue + 1 : cue + 1 + _SERVED_WITHIN] if word not in passed)


def _term_at(words: list[str], at: int, vocabulary: Vocabulary) -> Term | None:
    for term in vocabulary.terms.get(words[at], ()):
        if words[at : at + len(term.words)] == term.words:
            return term
    return None


def _drop_sales_talk(before: list[str], words: list[str], resume: int, vocabulary: Vocabulary) -> int:
    """Around a selling word: "HOT deal", "delivery in 24h". Returns where to read on."""
    while before and before[-1] in vocabulary.sales_talk:
        before.pop()
    while resume < len(words) and words[resume] in vocabulary.sales_talk and not _term_at(words, resume, vocabulary):
        resume += 1
    return resume


def _in_normal_form(term: Term) -> list[str]:
    if not term.value:
        return term.words
    if term.attribute in ("noise", "pack") or term.value == "new":
        return []
    return term.value.split() if term.attribute in ("colour", "gender", "condition", "edition", "alias") else term.words


def _size_at(words: list[str], at: int, vocabulary: Vocabulary) -> str | None:
    word = words[at]
    if at and words[at - 1] in vocabulary.size_cues:
        return whole_size(words[at : at + 3]) or _size_value(word)
    # Alone, a single letter is a size only as the last word, and not as the end of a code.
    if len(word) == 1 and at == len(words) - 1 and at and words[at - 1].isalpha() and len(words[at - 1]) > 2:
        return _LETTER_SIZES.get(word)
    return _EXTRA_SIZES.get(word)
