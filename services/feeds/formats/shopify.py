"""Shopify's product export. A product's first row has what its variants share, and its rows follow each other."""

from typing import Any

from offermatch.services.feeds.columns import Columns
from offermatch.services.feeds.rows import BadRow, Row, Rows, Tally
from offermatch.services.feeds.tidying import NO_VARIANT, as_typed

_VARIANTS_OWN = ("offer_id", "gtin", "mpn", "price", "image_url", "variant_sku", "tracker", "stock", "when_sold_out")
_HIDDEN = ("draft", "archived")
_OPTIONS = ("option1", "option2", "option3")


def shopify_offers(rows: Rows, columns: Columns, tally: Tally) -> Rows:
    product: dict[str, Any] = {}
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        own = columns.pick(row.cells)
        if own.get("handle") != product.get("handle") or "handle" not in own:
            product = {name: value for name, value in own.items() if name not in _VARIANTS_OWN}
            product["options"] = [row.cells.get(f"{option}name") or option for option in _OPTIONS]
        values = [row.cells.get(f"{option}value", "") for option in _OPTIONS]
        fields = product | own
        if not (any(values) or own.keys() & {"title", "price", "variant_sku"}):
            tally.passed_over["image only"] += 1
        elif "title" not in fields or "handle" not in fields:
            yield row.refused("it has no handle, or does not follow the row with its title", "missing_field")
        elif fields.get("published", "").lower() in ("false", "0") or fields.get("status", "").lower() in _HIDDEN:
            tally.passed_over["unpublished"] += 1
        else:
            yield Row(row.line, _variant(fields, values), row.repair)


def _variant(fields: dict[str, Any], values: list[str]) -> dict[str, Any]:
    options = [
        (name, value)
        for name, value in zip(fields.pop("options"), values, strict=True)
        if value and value.lower() != NO_VARIANT.lower() and (name, value) != ("Title", fields["title"])
    ]
    # A SKU is optional and may repeat. Shopify itself knows a variant by its handle and its options.
    fields.setdefault("offer_id", "/".join([fields["handle"], *(value for _, value in options)]))
    fields["attributes"] = dict(options)
    if "product_image" in fields:
        fields.setdefault("image_url", fields.pop("product_image"))
    stock = as_typed(fields.get("stock", ""))
    if "tracker" not in fields or (stock.isdecimal() and stock.strip("0")):
        fields["availability"] = "in_stock"
    elif stock:
        continues = fields.get("when_sold_out", "").lower() in ("continue", "true")
        fields["availability"] = "backorder" if continues else "out_of_stock"
    return fields
