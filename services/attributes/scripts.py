"""One spelling for what shops write in several ways, in every script, and the words of a text in that spelling."""

import re
import unicodedata

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel signs, the Arabic stretch, and invisible joiners.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\u00ad\u200b-\u200f]")
_DIGIT_ZEROS = "\u0660\u06f0\u0966\u0e50"  # Arabic, Persian, Devanagari and Thai
_VARIANTS = str.maketrans("łøđıæœىیکة×*\u066b", "lodiaoييكهxx.") | {
    ord(zero) + digit: str(digit) for zero in _DIGIT_ZEROS for digit in range(10)
}
_SIGNS = str.maketrans({"™": " ", "®": " ", "©": " ", "″": '"', "½": " 1/2", "¼": " 1/4", "¾": " 3/4"})
_LOOKALIKES = str.maketrans("авекмнорстухіαβεζηικμνορτυχ", "abekmhopctyxiabezhikmnoptyx")
_INNER_QUOTE = re.compile(r"""(?<=[^\W\d])["'`’׳״](?=[^\W\d])""")  # men's, l'eau, and Hebrew abbreviations

_HAN, _HIRAGANA, _KATAKANA, _THAI = "\u3400-\u9fff", "\u3041-\u309f", "\u30a1-\u30fa\u30fc", "\u0e01-\u0e5b"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])"  # Indic vowel signs are no letters to `re`
_WORD = re.compile(
    rf"""[{_HAN}{_HIRAGANA}]+|[{_KATAKANA}]+|[{_THAI}]+"""
    rf"""|(?:(?<![^ (])-(?=\d[.,]\d))?{_LETTER}+(?:(?<=\d)[.,]\d{_LETTER}*)*|\+|(?<=\d)["%]"""
)
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")


def fold(text: str) -> str:
    """Lower case, with no accents, full-width forms or local digits. The script stays."""
    if text.isascii():
        text = text.lower().replace("*", "x")
        return _INNER_QUOTE.sub("", text) if "'" in text or '"' in text or "`" in text else text
    plain = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text.translate(_SIGNS)).casefold())
    return _INNER_QUOTE.sub("", unicodedata.normalize("NFC", plain).translate(_VARIANTS))


def words_of(folded: str) -> list[str]:
    """In a script without spaces, a whole run of it is one word."""
    return _WORD.findall(folded)


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_START.match(word))


def latinised(word: str) -> str:
    """A code that is typed partly in Cyrillic or Greek look-alikes, in Latin letters."""
    latin = word.translate(_LOOKALIKES)
    return latin if latin.isascii() and any(map(str.isascii, word)) else word
