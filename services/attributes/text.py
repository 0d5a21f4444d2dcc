"""The normal form of text: lower-case ASCII, with no markup."""

import html
import re
import unicodedata

from anyascii import anyascii

_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,300}>|<!\[CDATA\[")
_MARKS = str.maketrans({"™": " ", "®": " ", "©": " ", "µ": "u", "″": '"', "½": " 1/2", "¼": " 1/4", "¾": " 3/4"})
_PICTURES = re.compile("[\u2300-\u2bff\U0001f000-\U0001faff]")  # they would be spelled out: "white check mark"
_INNER_QUOTE = re.compile(r"""["'`](?<=[a-z].)(?=[a-z])""")  # men's, l'eau, and Hebrew abbreviations
_PLUS = re.compile(r"(?<=[a-z0-9][a-z0-9])\+(?![a-z0-9+])|(?<=[0-9])\+(?![a-z0-9+])")  # S24+, but not A+ or 8+128
_DOTTED = re.compile(r"(?<![a-z.])([a-z])\.([a-z])\.(?![a-z0-9])")  # I.E.
_GRADE = re.compile(r"(?<![a-z0-9])[a-z](?:\+{1,3}|#)(?![a-z0-9+])")  # A+++, C++, C#
_GRADE_SIGNS = str.maketrans("+#", "ps")
_DISCOUNT = re.compile(r"(?<![a-z0-9])-\d\d? ?%|\b\d\d? ?% off\b")
_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
WORD = re.compile(r"[a-z0-9]+(?:(?<=\d)[.,]\d+[a-z0-9]*)*|(?<= )\+(?= )")


def normal_text(text: str) -> str:
    if "&" in text:
        text = html.unescape(html.unescape(text))  # feeds often escape twice
    if "<" in text:
        text = _TAG.sub(" ", text)
    if not text.isascii():
        text = anyascii(_PICTURES.sub(" ", unicodedata.normalize("NFKC", text.translate(_MARKS))))
    text = _INNER_QUOTE.sub("", text.lower())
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
