"""What every shop's format needs before it is an offer: plain text, the price that holds, and an id."""

import hashlib
import json
import re
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from offermatch.services.feeds.rows import BadRow, Rows, Tally
from offermatch.services.feeds.sales import PRICE_TERMS, work_out_price
from offermatch.services.feeds.tidying import tidy

WATCHED_IDS = 1_000_000  # past these, a repeated id is a later version of its offer
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d", re.I)


def finished(rows: Rows, shop: str | None, tally: Tally, versioned: bool, needs_ids: bool = False) -> Rows:
    """`shop` is for the rows of a file that has no such column. It is None if the user has set the shop.

    In a `versioned` file a repeated id is a later version. Elsewhere it would hide another item.
    """
    now, seen, copies = datetime.now(UTC), dict[int, int](), Counter[int]()
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        fields = row.cells
        if row.repair:
            tally.repaired(row.line, row.repair)
        if tidy(fields):
            tally.repaired(row.line, "markup or entities were turned into text")
        if not PRICE_TERMS.isdisjoint(fields):
            for note in work_out_price(fields, now):
                tally.repaired(row.line, note)
        if shop and "shop" not in fields:
            fields["shop"] = tally.guessed_shop = shop
        if needs_ids and not (fields.get("offer_id") or fields.get("sku")):
            yield row.refused("it has no id", "missing_field")
            continue
        own, sku = "offer_id" in fields or needs_ids, fields.get("sku")
        if "offer_id" not in fields:
            fields["offer_id"] = sku or _made_id(fields)
        given = str(fields["offer_id"])
        mark, item = hash((shop and str(fields["shop"]), given)), 0 if own or not sku else hash(_naming(fields))
        repeated = mark in seen and not (versioned or "updated_at" in fields or "deleted" in fields)
        if repeated and not own and (not sku or seen[mark] != item):
            # Sizes may share a SKU, and rows with no id may differ only in what is not read. None may hide another.
            copies[mark] += not sku
            fields["offer_id"] = f"{given}/{_made_id(fields) if sku else copies[mark] + 1}"
            mark = hash((mark, fields["offer_id"]))
            repeated = mark in seen
            tally.repaired(row.line, "a row like an earlier one, or with its SKU, was given an id of its own")
        if is_rounded(given):
            yield row.refused(f"a spreadsheet has rounded its id to {given}")
        elif repeated:
            yield row.refused(f"an earlier row has its id, {given[:100]!r}")
        else:
            if given and fields.get("title") and len(seen) < WATCHED_IDS:
                seen[mark] = item
            yield row


def is_rounded(identifier: str) -> bool:
    return bool(_ROUNDED.fullmatch(identifier))


def has_own_id(fields: dict[str, Any]) -> bool:
    """One that the shop gave, and that is whole. An id that is made from a damaged row names no earlier offer."""
    given = str(fields.get("offer_id", ""))
    return bool(given) and not is_rounded(given) and _made_id(fields) not in given


def _made_id(fields: dict[str, Any]) -> str:
    """From what names the item, so that neither a new price nor a new order of rows changes it."""
    return hashlib.sha256(_naming(fields).encode()).hexdigest()[:16]


def _naming(fields: dict[str, Any]) -> str:
    link, barcode = str(fields.get("url", "")).partition("?")[0], str(fields.get("gtin", "")).lstrip("0")
    naming = [fields.get("title"), fields.get("brand"), fields.get("attributes") or None, link, barcode]
    return json.dumps(naming, sort_keys=True, default=str)
