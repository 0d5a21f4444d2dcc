"""The normal form of text: lower-case ASCII, with no markup."""

import html
import re
import unicodedata

from anyascii import anyascii

_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,300}>|<!\[CDATA\[")
NON_LATIN = "\u0370-\u1dff\u3040-\ud7ff"
UNSPACED = "\u0e01-\u0e4f\u3040-\u9fff"  # Thai, Japanese and Chinese
in_other_script = re.compile(f"[{NON_LATIN}]").search
_MARKS = (
    {"™": " ", "®": " ", "©": " ", "µ": "u", "″": '"', "\u066b": "."}
    | {fraction: " " + unicodedata.normalize("NFKC", fraction).replace("\u2044", "/") for fraction in "½⅓⅔¼¾⅛⅜⅝⅞"}
    | dict.fromkeys(map(chr, range(0x064B, 0x0653)), "")  # Arabic vowel signs, which few shops write
)
_MARK = re.compile(f"[{''.join(_MARKS)}]")
_PICTURES = re.compile("[\u2300-\u2bff\U0001f000-\U0001faff]")  # they would be spelled out: "white check mark"
# These scripts touch numbers and Latin words, which would be lost inside the transliteration: 洗衣液500ml.
_TOUCHING = re.compile(f"([{UNSPACED}\uac00-\ud7a3]+)")
_INNER_QUOTE = re.compile(r"""["'`](?<=[a-z].)(?=[a-z])""")  # men's, l'eau, and Hebrew abbreviations
_PLUS = re.compile(r"(?<=[a-z0-9][a-z0-9])\+(?![a-z0-9+])|(?<=[0-9])\+(?![a-z0-9+])")  # S24+, but not A+ or 8+128
_DOTTED = re.compile(r"(?<![a-z.])([a-z])\.([a-z])\.(?![a-z0-9])")  # I.E.
_GRADE = re.compile(r"(?<![a-z0-9])[a-z](?:\+{1,3}|#)(?![a-z0-9+])")  # A+++, C++, C#
_GRADE_SIGNS = str.maketrans("+#", "ps")
_DISCOUNT = re.compile(r"(?<![a-z0-9])-\d\d? ?%|\b\d\d? ?% off\b")
_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
WORD = re.compile(r"[a-z0-9]+(?:(?<=\d)[.,]\d+[a-z0-9]*)*|(?<= )\+(?= )")


class _Transliterations(dict[int, str]):
    """A table for `str.translate` that fills as letters are met. It is several times as fast as `anyascii` alone."""

    def __missing__(self, code: int) -> str:
        latin = " " if _PICTURES.match(chr(code)) else anyascii(chr(code))
        if code <= 0xFFFF:  # which bounds its size
            self[code] = latin
        return latin


_LATIN = _Transliterations()


def without_markup(text: str) -> str:
    if "&" in text:
        text = html.unescape(html.unescape(text))  # feeds often escape twice
    return _TAG.sub(" ", text) if "<" in text else text


def compatible(text: str) -> str:
    """Without full-width forms, ligatures and trademark signs. The script stays."""
    return unicodedata.normalize("NFKC", _MARK.sub(lambda mark: _MARKS[mark[0]], text))


def normal_text(text: str) -> str:
    text = without_markup(text)
    return plain_text(text if text.isascii() else compatible(text))


def plain_text(text: str) -> str:
    """The normal form of a text that is `compatible` and without markup."""
    if not text.isascii():
        if len(runs := _TOUCHING.split(text)) > 1:
            text = " ".join(" ".join(runs).split())
        text = text.translate(_LATIN)
    text = text.lower()
    if "'" in text or '"' in text or "`" in text:
        text = _INNER_QUOTE.sub("", text)
    if text.count(".") > 1:
        text = _DOTTED.sub(r"\1\2 ", text)
    if "+" in text or "#" in text:
        text = _PLUS.sub(" plus", _GRADE.sub(lambda found: found[0].translate(_GRADE_SIGNS), text))
    return _DISCOUNT.sub(" ", text) if "%" in text else text


def normal_words(text: str) -> list[str]:
    return WORD.findall(normal_text(text))


def without_umlauts(normal: str) -> str:
    """For comparing only. Shops write ü as u or as ue."""
    return normal.replace("ae", "a").replace("oe", "o").replace("ue", "u")


def squash(normal: str) -> str:
    return normal.encode().translate(None, _SEPARATORS).decode()
