"""Rows that are one offer each: a plain table, Google Merchant in any form, Heureka, or JSON."""

import re
from collections.abc import Collection

from offermatch.services.feeds.columns import Columns
from offermatch.services.feeds.rows import Row, Rows

# Google's section:name:value, several to a cell.
_DETAIL = re.compile(r'(?:^|,)(?:"[^"]*"|[^:,"]*):("[^"]*"|[^:,"]+):("[^"]*"|[^,"]+)')
_LONGEST_DETAILS = 20_000


def plain_offers(rows: Rows, columns: Columns, required: Collection[str] = (), header: Collection[str] = ()) -> Rows:
    """Once a file has shown that it has ids or shops, a row without one is bad, and gets none made up."""
    needed = {*required, *columns.fields(header)}
    for row in rows:
        if isinstance(row, Row):
            fields = columns.pick(row.cells)
            if len(row.cells) < len(header) and "price" in needed and "price" not in columns.fields(row.cells):
                yield row.refused(f"it ends before its price, after {len(row.cells)} of {len(header)} cells")
                continue
            for name in ("offer_id", "shop"):
                if name in fields:
                    needed.add(name)
                elif name in needed:
                    fields[name] = fields.get("sku", "") if name == "offer_id" else ""
            if "details" in fields:
                for name, value in _DETAIL.findall(str(fields.pop("details"))[:_LONGEST_DETAILS]):
                    fields.setdefault("attributes." + name.strip('" '), value.strip('" '))
            if fields.pop("delivery_days", None) == "0":
                fields["availability"] = "in_stock"
            row.cells = fields
        yield row
