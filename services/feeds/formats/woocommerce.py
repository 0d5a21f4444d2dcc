"""WooCommerce's product export. A variation names its parent, which may come anywhere in the file."""

import re
from itertools import count, takewhile
from typing import Any

from offermatch.services.feeds.columns import Columns
from offermatch.services.feeds.rows import BadRow, Row, Rows, Tally
from offermatch.services.feeds.tidying import as_typed

_INHERITED = ("shop", "title", "description", "brand", "category", "condition", "currency", "image_urls", "url")
_STOCK = {"1": "in_stock", "0": "out_of_stock", "backorder": "backorder"}
_UNPUBLISHED = ("0", "-1", "2", "false")  # private, draft and pending
_COMMA = re.compile(r"(?<!\\),")  # between the values of a list; one inside a value is escaped
_FORMULA_GUARD = re.compile(r"'(?=[-=+@])")


def woocommerce_offers(rows: Rows, columns: Columns, tally: Tally) -> Rows:
    parents: dict[str, dict[str, Any]] = {}
    orphans: list[Row] = []

    def published(row: Row) -> Rows:
        fields = _inheriting(row.cells, parents.get(row.cells.get("parent", ""), {}))
        if fields.pop("hidden"):
            tally.passed_over["unpublished"] += 1
        else:
            yield Row(row.line, fields, row.repair)

    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        fields = row.cells = _fields(row.cells, columns)
        if {"variable", "grouped"} & set(re.findall(r"[a-z]+", fields.get("type", "").lower())):
            tally.passed_over["parent of other rows"] += 1
            parents |= dict.fromkeys(filter(None, (f"id:{fields.get('post_id')}", fields.get("sku"))), fields)
        elif "parent" in fields and fields["parent"] not in parents:
            orphans.append(row)
        else:
            yield from published(row)
    for row in orphans:
        if row.cells["parent"] not in parents:
            row.repair = "a variation was read without its parent, which the file lacks"
        yield from published(row)


def _fields(cells: dict[str, str], columns: Columns) -> dict[str, Any]:
    fields = {name: text[1:] if _FORMULA_GUARD.match(text) else text for name, text in columns.pick(cells).items()}
    for name in fields.keys() & {"post_id", "sku", "parent", "published", "in_stock"}:
        fields[name] = as_typed(fields[name])
    for name in fields.keys() & {"category", "brand"}:
        fields[name] = _values(fields[name])[0]
    if "description" in fields:
        fields["description"] = fields["description"].replace("\\n", " ")
    if "post_id" in fields:
        fields.setdefault("offer_id", fields["post_id"])
    if stock := _STOCK.get(fields.get("in_stock", "")):
        fields["availability"] = stock
    numbers = takewhile(lambda number: f"attribute{number}name" in cells, count(1))
    listed = ((cells[f"attribute{n}name"], _values(cells.get(f"attribute{n}values", ""))) for n in numbers)
    # Several values are a choice, and say nothing about one item.
    fields["attributes"] = {name: values[0] for name, values in listed if name and len(values) == 1 and values[0]}
    fields["hidden"] = fields.get("published", "").lower() in _UNPUBLISHED
    return fields


def _inheriting(own: dict[str, Any], parent: dict[str, Any]) -> dict[str, Any]:
    if not parent:
        return own
    fields = {name: parent[name] for name in _INHERITED if name in parent} | own
    fields["attributes"] = parent["attributes"] | own["attributes"]
    fields["hidden"] = parent["hidden"] or own["hidden"]
    return fields


def _values(cell: str) -> list[str]:
    return [value.replace("\\,", ",").strip() for value in _COMMA.split(cell)]
