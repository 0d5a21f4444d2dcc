"""Google Merchant's RSS and Atom, and Heureka's XML."""

import re
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from offermatch.services.feeds.formats.xml_items import items
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import BadRow, Row, Rows, in_runs
from offermatch.services.feeds.tables import plain_name

# By root element: the format's name, its item element, and its names in columns.toml.
ROOTS = {
    "rss": ("Google Merchant RSS", "item", "usual"),
    "rdf": ("Google Merchant RSS", "item", "usual"),
    "feed": ("Google Merchant Atom", "entry", "usual"),
    "shop": ("Heureka XML", "SHOPITEM", "heureka"),
}
_GOOGLE_PREFIX = re.compile(r"""xmlns:([\w.-]+)\s*=\s*["']https?://base\.google\.com/ns/1\.0""")
_REPEATED = ("additionalimagelink", "imgurlalternative")
_PAIRS = {"param": ("paramname", "val"), "productdetail": ("attributename", "attributevalue")}
_LONGEST_LIST = 50_000  # characters; an offer keeps far less
_UNREAD_GROUPS = ("shipping", "delivery", "tax")


def xml_rows(content: Content, root: str, item: str) -> Rows:
    """An item's own children, by plain name: the price inside `shipping` is not the item's."""
    google = f"{found[1]}:" if (found := _GOOGLE_PREFIX.search(content.head)) else "g:"
    spelled = re.search(rf"<((?:\w+:)?{item})[\s>]", content.head, re.I)
    for each in in_runs(items(content.text, root, spelled[1] if spelled else item)):
        if isinstance(each, BadRow):
            yield each
            continue
        line, element, repair = each
        cells: dict[str, Any] = {}
        ours = set()
        for child in element:
            name = _name(child.tag)
            if not len(child):
                text = (child.text or "").strip() or _link(child)
            elif name in _PAIRS:
                parts = _parts(child)
                key, value = (parts.get(part) for part in _PAIRS[name])
                if key and value:
                    attributes = cells.setdefault("attributes", {})
                    attributes[key] = _joined(attributes.get(key), ", ", value)
                continue
            elif name in _UNREAD_GROUPS:
                continue
            else:
                text = _parts(child).get("content", "") if name.startswith("structured") else _all_text(child)
            if not text or name == "attributes":
                continue
            if name in _REPEATED:
                cells[name] = _joined(cells.get(name), ",", text)
            elif child.tag.startswith(google) and name not in ours:  # g:id outranks Atom's own id
                cells[name] = text
                ours.add(name)
            else:
                cells.setdefault(name, text)
        yield Row(line, cells, repair)


@lru_cache(maxsize=4_096)
def _name(tag: str) -> str:
    return plain_name(tag.rpartition(":")[2])


def _joined(earlier: str | None, separator: str, text: str) -> str:
    if earlier is None:
        return text
    return earlier + separator + text if len(earlier) < _LONGEST_LIST else earlier


def _link(element: Element) -> str:
    return element.get("href", "") if element.get("rel", "alternate") == "alternate" else ""


def _parts(element: Element) -> dict[str, str]:
    return {_name(child.tag): _all_text(child) for child in element}


def _all_text(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())
