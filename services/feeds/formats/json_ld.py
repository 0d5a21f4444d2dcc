"""The JSON-LD blocks of a saved page, or of a file that holds nothing else."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.formats.schema_org import Node, listings
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import BadRow, Number, Row, Rows, Tally

LARGEST_PAGE = 32 * 1024 * 1024  # characters
_MOST_COMPARED = 100
_OF_AN_ITEM = ("gtin", "gtin8", "gtin12", "gtin13", "gtin14", "color", "size", "material", "pattern", "attributes")
_GAP = re.compile(r"(?:[\s;]|/\*.{0,20}?\*/|//|<!\[CDATA\[|\]\]>|<!--|-->)*")  # with what old pages wrap a script in
_SCRIPT = re.compile(r"<!--.*?(?:-->|\Z)|<script\b([^<>]*)>(.*?)(</script|\Z)", re.I | re.S)


def json_ld_rows(content: Content, tally: Tally) -> Rows:
    text = content.text.read(LARGEST_PAGE + 1)
    if len(text) > LARGEST_PAGE:
        raise OffermatchError(
            f"{content.path} is longer than {LARGEST_PAGE:,} characters", "Save each page as a file of its own."
        )
    found = list(_in_scripts(text) if text.lstrip().startswith("<") else _documents(1, text))
    bad = [each for each in found if isinstance(each, BadRow)]
    seen: dict[str, list[tuple[int, Node]]] = {}
    for line, cells in listings([each for each in found if not isinstance(each, BadRow)]):
        # A theme and a plug-in often describe the same product, and variants often share a SKU.
        earlier = seen.setdefault(cells.get("sku") or repr(cells), [])
        if any(_same_item(cells, each, block == line) for block, each in earlier[-_MOST_COMPARED:]):
            tally.passed_over["described twice"] += 1
        else:
            earlier.append((line, cells))
            yield Row(line, cells)
    yield from bad
    if not seen and not bad:
        raise OffermatchError(f"{content.path} has no schema.org Product in JSON-LD", "Save a product's own page.")


def _same_item(one: Node, other: Node, one_block: bool) -> bool:
    """Two blocks may word one item's title and link differently. Within a block, those tell variants apart too."""
    names = (*_OF_AN_ITEM, "title", "url", "price") if one_block else _OF_AN_ITEM
    return not any(one.get(name) and other.get(name) and one[name] != other[name] for name in names)


def _in_scripts(page: str) -> Iterator[tuple[int, Any] | BadRow]:
    line, at = 1, 0
    for script in _SCRIPT.finditer(page):
        if "ld+json" in html.unescape(script[1] or "").lower():
            line, at = line + page.count("\n", at, script.start(2)), script.start(2)
            if script[3]:
                yield from _documents(line, script[2])
            else:
                yield BadRow(line, script[0], "not_json", "the page ends inside its JSON-LD", cut_off=True)


def _documents(line: int, block: str) -> Iterator[tuple[int, Any] | BadRow]:
    # Pages have raw line breaks in their strings. Numbers stay as written, for the sake of barcodes.
    decoder, at = json.JSONDecoder(strict=False, parse_float=Number, parse_int=Number, parse_constant=str), 0
    while (start := _GAP.match(block, at).end()) < len(block):  # type: ignore[union-attr]
        line += block.count("\n", at, start)
        try:
            document, at = decoder.raw_decode(block, start)
        except (ValueError, RecursionError) as error:
            yield BadRow(line, block[start:], "not_json", f"its JSON-LD is not JSON: {getattr(error, 'msg', error)}")
            return
        yield line, document
        line += block.count("\n", start, at)
