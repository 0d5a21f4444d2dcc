"""Each field as shops and spreadsheets write it, turned into what an offer holds."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from offermatch.services.feeds.dialects.definition import ATTRIBUTE
from offermatch.services.feeds.fields import LONGEST_DESCRIPTION, LONGEST_TEXT, MOST_IMAGES
from offermatch.services.feeds.markup import plain_text, unescaped

NO_VARIANT = "Default Title"  # Shopify's name for a product's only variant, which feeds made from it repeat
_WORDED = {"title", "description", "brand", "category", "mpn"}
_NEXT_LINK = re.compile(r"[,;|\s](?=https?://)")
_SEVERAL_BARCODES = re.compile(r"(\d{8,14})\s*[,;|/]\s*'?\d{8}")
_TERMS = {
    **dict.fromkeys(("bazar", "bazaar", "preowned"), "used"),
    "openbox": "open box",
    **{each + end: each for each in ("new", "used", "refurbished", "damaged") for end in ("", "condition")},
    **{each.replace("_", ""): each for each in ("in_stock", "out_of_stock", "preorder", "backorder")},
    "soldout": "out_of_stock",
}


def as_typed(text: str) -> str:
    """A code or a count, less a spreadsheet's guard around it, and the `.0` that it gets without one."""
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal() else text


def _barcode(text: str) -> str:
    return found[1] if (found := _SEVERAL_BARCODES.match(as_typed(text))) else as_typed(text)


def _links(text: str) -> list[str]:
    return [link.strip(",;| ") for link in _NEXT_LINK.split(unescaped(text))][:MOST_IMAGES]


@lru_cache(maxsize=64)
def _term(text: str) -> str:
    """`in stock` and `https://schema.org/InStock` are one."""
    return _TERMS.get(text[:LONGEST_TEXT].rpartition("/")[2].lower().replace(" ", "").replace("_", ""), text)


_TIDIERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("url", "image_url", "price", "sale_price"), unescaped),
    **dict.fromkeys(("offer_id", "sku"), as_typed),
    **dict.fromkeys(("condition", "availability"), _term),
    "gtin": _barcode,
    "image_urls": _links,
}


def tidy(fields: dict[str, Any]) -> bool:
    """In place. Returns whether there was markup."""
    marked_up, columns = False, []
    for name, value in fields.items():
        if name in _WORDED and isinstance(value, str):
            if (text := plain_text(value)[:LONGEST_DESCRIPTION]) != value:
                fields[name] = text
                marked_up |= value.count("<") > text.count("<") or value.count("&") > text.count("&")
        elif name in _TIDIERS and isinstance(value, str):
            fields[name] = _TIDIERS[name](value)
        elif name == "image_urls" and isinstance(value, list):
            fields[name] = [link for each in value[:MOST_IMAGES] for link in _links(str(each))][:MOST_IMAGES]
        elif name.startswith(ATTRIBUTE):
            columns.append(name)
    if isinstance(title := fields.get("title"), str) and title.endswith(NO_VARIANT):
        fields["title"] = title.removesuffix(NO_VARIANT).rstrip(" -–/|,")
    if "image_url" not in fields and isinstance(links := fields.get("image_urls"), list) and links:
        fields["image_url"], *fields["image_urls"] = links
    if isinstance(given := fields.get("attributes", {}), dict) and (given or columns):
        stated = given | {name.removeprefix(ATTRIBUTE): fields.pop(name) for name in columns}
        fields["attributes"] = {
            plain_text(name): plain_text(value) if isinstance(value, str) else value
            for name, value in stated.items()
            if value != NO_VARIANT
        }
    return marked_up
