"""A first dialect for a file that none fits, from the names and values of its first rows."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.dialects.columns import TEXT, Columns
from offermatch.services.feeds.dialects.definition import FIELDS, known, listed
from offermatch.services.feeds.dialects.price_columns import kinds_of, looks_like_a_price
from offermatch.services.feeds.rows import Row, Rows
from offermatch.services.feeds.tables import plain_name

_ROWS, _PATHS, _DEEPEST, _SHOWN = 50, 200, 4, 60
# For fields that no usual name gave: what all the values of such a column look like, in the order of guessing.
_LOOKS = {
    "gtin": r"\d{12,14}",
    "image_url": r"https?://\S+\.(?:jpe?g|png|webp|gif)\b\S*",
    "url": r"https?://\S+",
    "title": r"(?!https?:)(?=.*[^\W\d]{3})(?=.*\s).{5,200}",
    "price": r"\d+[.,]\d\d",
    "offer_id": r"[\w./-]{1,40}",
}


def proposal(rows: Rows, items: str = "", root: str = "", header: Mapping[str, str] | None = None) -> str | None:
    """As TOML. What it finds no field for is listed in comments, with a value each."""
    values: dict[str, list[str]] = {}
    with suppress(OffermatchError):
        for row in islice(rows, _ROWS):
            for path, text in dict(_paths(row.cells, ())).items() if isinstance(row, Row) else ():
                values.setdefault((header or {}).get(path, path), []).append(text)
    if not (values := dict(islice(values.items(), _PATHS))):
        return None
    fields = _guessed(values)

    def line(field: str, path: str) -> str:
        return f"{field} = {_quoted(path)}  # {_quoted(values[path][0][:_SHOWN])}"

    lines = ['extends = "usual"', *([f"items = {_quoted(items)}"] if items else [])]
    lines += [f"recognise = [{{ root = {_quoted(root)} }}]"] if root else []
    lines += ["", "[fields]", *(line(field, fields[field]) for field in FIELDS if field in fields)]
    return "\n".join([*lines, *(line("# ?", path) for path in values if path not in fields.values())])


def likely_item(markup: str) -> str:
    """The XML element that repeats and holds the most. If none repeats, the one with the most children."""
    opened: list[str] = []
    counts, held, children = Counter[str](), Counter[str](), Counter[str]()
    for closes, name, rest in re.findall(r"<(/?)([^\W\d][\w:.-]*)([^<>]*)>", markup):
        if closes:
            del opened[opened.index(name) if name in opened else len(opened) :]
        else:
            counts[name] += 1
            children.update(opened[-1:])
            for each in opened[1 : _DEEPEST * 2]:
                held[each] += 1 + rest.count("=")
            held[name] += rest.count("=")
            opened += [] if rest.endswith("/") or len(opened) > _PATHS else [name]
    repeated = [name for name, weight in held.most_common() if counts[name] > 1 and weight]
    return next(iter(repeated or [name for name, _ in children.most_common(1)]), "")


def _guessed(values: Mapping[str, list[str]]) -> dict[str, str]:
    values = dict(sorted(values.items(), key=lambda each: "net" in kinds_of(plain_name(each[0]))))  # buyers pay tax
    usual, fields = Columns(known()["usual"], {}), dict[str, str]()
    for path in sorted(values, key=lambda path: path.count("/")):
        outer, _, last = path.rpartition("/")
        # Deeper down, `name` and `id` are more often another thing's, and `price` that of shipping.
        if not outer or not ("other_cost" in kinds_of(plain_name(outer)) or plain_name(last) in ("id", "name")):
            for field in usual.fields([plain_name(path)]) or usual.fields([plain_name(last)]):
                fields.setdefault(field, path)
    fields = {field: path for field, path in fields.items() if field in FIELDS}
    for path, texts in values.items():
        if path not in fields.values() and looks_like_a_price(name := plain_name(path), texts[0]):
            fields.setdefault("sale_price" if "sale" in kinds_of(name) else "price", path)
    for field, pattern in _LOOKS.items():
        for path, texts in values.items():
            distinct = field != "offer_id" or ("sku" not in fields and len(set(texts)) == len(texts))
            fitting = sum(bool(re.fullmatch(pattern, text)) for text in texts)
            if path not in fields.values() and distinct and fitting >= len(texts) / (2 if field == "title" else 1):
                fields.setdefault(field, path)
    return fields


def _paths(node: Any, steps: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items() if len(steps) < _DEEPEST else ():
            if name != TEXT or (steps and not any(each and each in str(value) for each in _texts(node))):
                for each in listed(value)[:1]:
                    yield from _paths(each, (*steps, name) if name != TEXT else steps)
    elif node not in ("", None):
        yield "/".join(steps), str(node)


def _texts(node: dict[str, Any]) -> Iterator[str]:
    """An element's text takes in its children's, and is then no value of its own."""
    return (each for name, each in node.items() if name != TEXT and isinstance(each, str) and len(each) > 3)


def _quoted(text: str) -> str:
    return json.dumps("".join(each if each.isprintable() else " " for each in text), ensure_ascii=False)
