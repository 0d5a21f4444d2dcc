"""The items of an XML feed, each parsed on its own.

So a damaged item costs only itself, memory stays flat, and no parser ever sees the DTD: an entity that the file
declares can be neither expanded nor fetched.
"""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from offermatch.services.feeds.markup import BLOCK_TAG, INLINE_TAG
from offermatch.services.feeds.rows import LARGEST_ROW, NOT_TEXT, TOO_LARGE, BadRow

_CHUNK = 1024 * 1024
_LONGEST_TAG = 4_096
_SECTION_ENDS = {"<![CDATA[": "]]>", "<!--": "-->"}
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.S)
_LOOSE = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)|<(?![^\W\d]|[/!?])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def chunks(text: IO[str]) -> Iterator[str]:
    return iter(lambda: text.read(_CHUNK), "")


def items(text: Iterator[str], root: str, item: str) -> Iterator[tuple[int, Element, str | None] | BadRow]:
    """Each with its line, and what was repaired in it."""
    for piece in _pieces(text, root, item):
        if isinstance(piece, BadRow):
            yield piece
            continue
        line, source = piece
        try:
            try:
                yield line, _parse(source), None
            except expat.ExpatError:
                yield line, _parse(_mended(source)), "characters that XML forbids were repaired"
        except expat.ExpatError as error:
            detail = f"it is not well-formed XML: {expat.ErrorString(error.code)}, on line {line + error.lineno - 1}"
            yield BadRow(line, source, "bad_value", detail)
        except UnicodeEncodeError:
            yield BadRow(line, source, "not_utf8", NOT_TEXT)


def _parse(source: str) -> Element:
    """Without namespaces, whose declarations are outside the item. A tag keeps its prefix."""
    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    parser.Parse(source, True)
    return tree.close()


def _mended(source: str) -> str:
    """HTML pasted in as it was: a bare `&` or `<`, `&nbsp;`, an open `<br>`. It all becomes text."""
    parts = _CDATA.split(_CONTROL.sub(" ", source))
    for at in range(0, len(parts), 2):
        for pattern in (_LOOSE, BLOCK_TAG, INLINE_TAG):
            parts[at] = pattern.sub(lambda found: f"&#{ord(found[0][0])};{found[0][1:]}", parts[at])
    return "".join(parts)


def _pieces(text: Iterator[str], root: str, item: str) -> Iterator[tuple[int, str] | BadRow]:
    """The source of each item. Tags inside CDATA and comments are passed over."""
    # Every branch starts with a literal, which the scan rejects at once: most tags are none of these.
    opening = rf"{re.escape(item)}(?:\s[^<>]*)?>"
    token = re.compile(rf"<(?:{opening}|/(?:({opening})|({re.escape(root)}\s*>))|!\[CDATA\[|!--)")
    buffer, at, line, counted = "", 0, 1, 0
    start: int | None = None  # of the open item
    section_end, closed, more = None, False, True

    def line_at(position: int) -> int:
        nonlocal line, counted
        line, counted = line + buffer.count("\n", counted, position), position
        return line

    while more:
        keep = at if start is None else start
        line_at(keep)
        chunk = next(text, "")
        buffer, at, counted, more = buffer[keep:] + chunk, at - keep, 0, bool(chunk)
        start = None if start is None else 0
        while True:
            if section_end:
                if (end := buffer.find(section_end, at)) < 0:
                    break
                at, section_end = end + len(section_end), None
            if not (found := token.search(buffer, at)):
                break
            at = found.end()
            if section_end := _SECTION_ENDS.get(found[0]):
                continue
            closed = bool(found[2])
            if start is not None:
                # An item that lacks its end tag stops where the next starts, and the parser will say so.
                yield line_at(start), buffer[start : at if found[1] else found.start()]
            if found[0].endswith("/>") and "=" in found[0]:  # an item that is all attributes
                yield line_at(found.start()), found[0]
            start = None if found[1] or closed or found[0].endswith("/>") else found.start()
        at = max(at, len(buffer) - _LONGEST_TAG)
        if start is not None and len(buffer) - start > LARGEST_ROW:
            yield BadRow(line_at(start), buffer[start : start + _LONGEST_TAG], "too_large", TOO_LARGE)
            start = None
    if not closed:
        rest = buffer[start:] if start is not None else ""
        yield BadRow(line_at(len(buffer) - len(rest)), rest, "bad_value", f"the file ends before </{root}>", True)
