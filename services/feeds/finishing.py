"""What every shop's format needs before it is an offer: plain text, the price that holds, and an id."""

import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Any

from offermatch.services.feeds.rows import BadRow, Rows, Tally
from offermatch.services.feeds.sales import apply_sale
from offermatch.services.feeds.tidying import tidy

WATCHED_IDS = 1_000_000  # past these, a repeated id is a later version of its offer
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d", re.I)


def finished(rows: Rows, shop: str | None, tally: Tally, versioned: bool, needs_ids: bool = False) -> Rows:
    """`shop` is for the rows of a file that has no such column. It is None if the user has set the shop.

    In a `versioned` file a repeated id is a later version. Elsewhere it would hide another item.
    """
    now, seen = datetime.now(UTC), set[int]()
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        fields = row.cells
        if row.repair:
            tally.repaired(row.line, row.repair)
        if tidy(fields):
            tally.repaired(row.line, "markup or entities were turned into text")
        if "sale_price" in fields:
            try:
                apply_sale(fields, now)
            except ValueError:
                tally.repaired(row.line, "a sale whose price or dates cannot be read was left out")
        if shop and "shop" not in fields:
            fields["shop"] = tally.guessed_shop = shop
        if needs_ids and not (fields.get("offer_id") or fields.get("sku")):
            yield row.refused("it has no id", "missing_field")
            continue
        if "offer_id" not in fields:
            fields["offer_id"] = fields.get("sku") or _made_id(fields)
        given = str(fields["offer_id"])
        mark = hash((shop and str(fields["shop"]), given))
        if is_rounded(given):
            yield row.refused(f"a spreadsheet has rounded its id to {given}")
        elif mark in seen and not (versioned or "updated_at" in fields or "deleted" in fields):
            yield row.refused(f"an earlier row has its id, {given[:100]!r}")
        else:
            if given and fields.get("title") and len(seen) < WATCHED_IDS:
                seen.add(mark)
            yield row


def is_rounded(identifier: str) -> bool:
    return bool(_ROUNDED.fullmatch(identifier))


def has_own_id(fields: dict[str, Any]) -> bool:
    """One that the shop gave, and that is whole. An id that is made from a damaged row names no earlier offer."""
    given = str(fields.get("offer_id", ""))
    return bool(given) and not is_rounded(given) and given != _made_id(fields)


def _made_id(fields: dict[str, Any]) -> str:
    """From what names the item, so that neither a new price nor a new order of rows changes it."""
    link, barcode = str(fields.get("url", "")).partition("?")[0], str(fields.get("gtin", "")).lstrip("0")
    naming = [fields.get("title"), fields.get("brand"), fields.get("attributes") or None, link, barcode]
    return hashlib.sha256(json.dumps(naming, sort_keys=True).encode()).hexdigest()[:16]
