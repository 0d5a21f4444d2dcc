"""Tells a feed's format from its content, and starts the reader for it."""

import re
from collections.abc import Iterable

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.columns import Columns
from offermatch.services.feeds.delimited import DELIMITERS
from offermatch.services.feeds.formats.json_ld import json_ld_rows
from offermatch.services.feeds.formats.json_lines import json_rows, message_rows
from offermatch.services.feeds.formats.plain import plain_offers
from offermatch.services.feeds.formats.shopify import shopify_offers
from offermatch.services.feeds.formats.woocommerce import woocommerce_offers
from offermatch.services.feeds.formats.xml_feeds import ROOTS, xml_rows
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import Hints, Rows, Tally
from offermatch.services.feeds.tables import Table, find_table, plain_name

MESSAGES, JSON_LINES = "offer messages", "JSON lines"
FORMATS = "A feed is Google Merchant, Heureka, Shopify, WooCommerce, a page with JSON-LD, CSV, XLSX or JSON lines."
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|<!DOCTYPE[^\[<>]*\[.*?(?:\]\s*>|\Z)", re.S)
_ELEMENT = re.compile(r"<((?:\w+:)?(\w+))[\s/>]")
_PAGE = re.compile(r"<!doctype html|<html|ld\+json", re.I)
_OBJECT_LINE = re.compile(r'^\s?\{\s?"', re.M)
_ARRAY = re.compile(r"\[\s*\{(?![^\n]*\]\n\{)")  # and not only a bad first line
_TAG_OR_KEY = re.compile(r'<(?:\w+:)?([\w.-]+)|"([^"]{1,200})"\s*:')
_SHOWN = 200  # characters of a header


def holds_messages(head: str) -> bool:
    return '"offer_id"' in head and ('"title"' in head or '"deleted"' in head) and bool(_OBJECT_LINE.search(head))


def feed_rows(content: Content, hints: Hints, tally: Tally) -> Rows:
    """Under the names of an offer's fields. Sets the tally's format."""
    head, usual = content.head.lstrip(), Columns("usual", hints.columns)
    if head.startswith("<") and (rows := _markup_rows(content, hints, tally)):
        return rows
    if head.startswith(("{", "[")) and '"@type"' in head and not holds_messages(head):
        tally.format = "JSON-LD"
        return plain_offers(json_ld_rows(content, tally), usual)
    if not head.startswith("{") and (table := find_table(content, lambda names: _fit(usual.fields(names)))):
        return _table_rows(content, table, hints, tally)
    if _ARRAY.match(head):
        raise OffermatchError(f"{content.path} is one JSON array", "Write an object a line, as `jq -c '.[]'` does.")
    first = head.partition("\n")[0][:_SHOWN]
    if not head.startswith(("{", "[")) and not _OBJECT_LINE.search(head):
        if content.workbook or any(each in head for each in DELIMITERS):
            content.require_its_encoding()
            cause = f"{content.path} has no header with a title column" + (first and f". It starts: {first}")
            raise OffermatchError(cause, "Add one, or name the column, as in --map title=NAME.")
    elif hints.columns or not holds_messages(head):
        tally.format = JSON_LINES
        _require_mapped(content, hints)
        return plain_offers(json_rows(content), usual, required=["offer_id"])
    tally.format = MESSAGES
    return message_rows(content, bool(hints.currency))


def _fit(fields: set[str]) -> int:
    return len(fields) if "title" in fields else 0


def _markup_rows(content: Content, hints: Hints, tally: Tally) -> Rows | None:
    root = _ELEMENT.search(_COMMENT.sub("", content.head))
    if root and root[2].lower() in ROOTS:
        tally.format, item, names = ROOTS[root[2].lower()]
        rows = xml_rows(content, root[1], item)
    elif holds_messages(content.head) and not (root and root[2].lower() == "html"):
        return None
    elif _PAGE.search(content.head):
        tally.format, names, rows = "a page with JSON-LD", "usual", json_ld_rows(content, tally)
    else:
        cause = f"{content.path} is XML of an unknown kind" + (f", under <{root[1][:_SHOWN]}>" if root else "")
        raise OffermatchError(cause, FORMATS)
    content.require_its_encoding()
    _require_mapped(content, hints)
    return plain_offers(rows, Columns(names, hints.columns), ["offer_id"] if "Google" in tally.format else [])


def _table_rows(content: Content, table: Table, hints: Hints, tally: Tally) -> Rows:
    content.require_its_encoding()
    names = table.header.keys()
    _require_mapped(content, hints, names)
    if names & {"handle", "urlhandle"} and names & {"option1value", "variantprice", "variantsku"}:
        tally.format = f"Shopify {table.kind}"
        return shopify_offers(table.rows, Columns("shopify", hints.columns), tally)
    if names >= {"type", "name", "regularprice"} and names & {"published", "parent", "instock"}:
        tally.format = f"WooCommerce {table.kind}"
        return woocommerce_offers(table.rows, Columns("woocommerce", hints.columns), tally)
    columns = Columns("usual", hints.columns)
    read = dict(columns.plan(tuple(names)).columns)
    tally.format, tally.unread_columns = table.kind, [each for name, each in table.header.items() if name not in read]
    return plain_offers(table.rows, columns, header=names)


def _require_mapped(content: Content, hints: Hints, header: Iterable[str] | None = None) -> None:
    """A format with no header must show each mapped name near its start."""
    if hints.columns and not hints.shared:
        present = set(map(plain_name, header or map("".join, _TAG_OR_KEY.findall(content.head))))
        if lacking := [column for column in hints.columns.values() if plain_name(column) not in present]:
            raise OffermatchError(f"{content.path} has no column {lacking[0]}", "Check the name given to --map.")
