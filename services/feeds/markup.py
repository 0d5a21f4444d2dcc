"""Shops' HTML as plain text. What only looks like markup, such as `<2 m>` or `R&D`, stays."""

import html
import re
from html.entities import html5

_BLOCKS = "blockquote|br|center|d[dlt]|div|figure|h[1-6r]|iframe|img|li|[ou]l|p|pre|section|t[dhr]|table|tbody|thead"
_INLINE = "a|b|em|font|i|meta|o:p|small|span|strong|su[bp]|u"
BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})(?:\s[^<>]*|/)?>", re.I)
INLINE_TAG = re.compile(rf"</?(?:{_INLINE})(?:\s[^<>]*|/)?>", re.I)
_OTHER_TAG = re.compile(r"</[a-z][\w:-]*>|<[a-z][\w:-]*\s+[\w:-]+=[^<>]*>", re.I)
_UNSEEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.S)
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,31};)")
_MOST_ESCAPINGS = 3


def unescaped(text: str) -> str:
    """Shops escape twice and more. Only whole entities count, so `?a=1&copy=2` keeps its meaning."""
    for _ in range(_MOST_ESCAPINGS):
        if "&" not in text:
            break
        text, count = _ENTITY.subn(_character, text)
        if not count:
            break
    return text


def plain_text(text: str) -> str:
    text = unescaped(text)
    if "<" in text:
        text = _OTHER_TAG.sub(" ", INLINE_TAG.sub("", BLOCK_TAG.sub(" ", _UNSEEN.sub(" ", text))))
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def _character(found: re.Match[str]) -> str:
    return html.unescape(found[0]) if found[1].startswith("#") else html5.get(found[1], found[0])
