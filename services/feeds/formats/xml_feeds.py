"""XML items as cells: each child and attribute by its plain name, and a list where a name repeats."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element

from offermatch.services.feeds.dialects.columns import TEXT, text_at
from offermatch.services.feeds.dialects.definition import Categories, Dialect, listed
from offermatch.services.feeds.formats.xml_items import chunks, items
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import BadRow, Row, Rows, in_runs
from offermatch.services.feeds.tables import plain_name

_DEEPEST = 8  # levels of elements, and of categories
_LONGEST_START = 32 * 1024 * 1024  # characters before the first item that are searched for categories


def xml_rows(content: Content, root: str, dialect: Dialect) -> Rows:
    names = [each.rpartition("/")[2] for each in listed(dialect.items)]
    opening = re.compile(rf"<((?:\w+:)?(?:{'|'.join(map(re.escape, names))}))[\s>]", re.I)
    declared = re.search(rf"""xmlns:([\w.-]+)\s*=\s*["'][^"']*{re.escape(dialect.namespace)}""", content.head)
    prefix = f"{declared[1] if declared else 'g'}:" if dialect.namespace else None
    text, start = chunks(content.text), ""
    while not (spelled := opening.search(start)) and len(start) < _LONGEST_START and (more := next(text, "")):
        start += more
    paths = _categories(start[: spelled.start()], root, dialect.categories) if dialect.categories and spelled else {}
    keyed = list(map(plain_name, listed(dialect.fields.get("category")))) if dialect.categories else []
    for each in in_runs(items(chain([start] if start else [], text), root, spelled[1] if spelled else names[0])):
        if isinstance(each, BadRow):
            yield each
            continue
        cells = _cells(each[1], prefix, _DEEPEST)
        for name in filter(cells.__contains__, keyed):
            key = text_at(cells, name)
            cells[name] = paths.get(key, "" if key.isdecimal() else key)
        yield Row(each[0], cells, each[2])


def _cells(element: Element, prefix: str | None, depth: int) -> dict[str, Any]:
    """Children in the dialect's own namespace come first, so that g:id outranks Atom's id."""
    cells: dict[str, Any] = {}
    children = sorted(element, key=lambda each: not each.tag.startswith(prefix)) if prefix else element
    for child in children:
        value: Any = (child.text or "").strip()
        if len(child) or child.attrib:
            inside = _cells(child, prefix, depth - 1) if depth else {}
            value = inside | {
                TEXT: " ".join(" ".join(child.itertext()).split()) if len(child) else value or _link(child)
            }
        if value:
            if (earlier := cells.setdefault(name := _name(child.tag), value)) is value:
                continue
            if isinstance(earlier, list):
                earlier.append(value)
            else:
                cells[name] = [earlier, value]
    for name, value in element.attrib.items():
        cells.setdefault(_name(name), value.strip())
    return cells


def _categories(start: str, root: str, listing: Categories) -> dict[str, str]:
    """Each one's path, by its key."""
    elements = (each[1] for each in items(iter([start]), root, listing.items) if not isinstance(each, BadRow))
    found = [_cells(each, None, 1) | {TEXT: each.text} for each in elements]
    named = {text_at(each, listing.key): (text_at(each, "."), text_at(each, listing.parent or [])) for each in found}

    def upwards(key: str) -> Iterator[str]:
        for _ in range(_DEEPEST):
            if key in named:
                name, key = named[key]
                yield name[:200]

    return {key: " > ".join(reversed(dict.fromkeys(upwards(key)))) for key in named}


@lru_cache(maxsize=4_096)
def _name(tag: str) -> str:
    return plain_name(tag.rpartition(":")[2])


def _link(element: Element) -> str:
    return element.get("href", "") if element.get("rel", "alternate") == "alternate" else ""
