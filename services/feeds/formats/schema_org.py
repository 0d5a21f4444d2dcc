"""schema.org's Product, ProductGroup and Offer, as rows under the usual column names."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from offermatch.services.feeds.dialects.definition import listed
from offermatch.services.feeds.rows import Number
from offermatch.services.feeds.tables import plain_name

Node = dict[str, Any]

_PRODUCTS = {"Product", "ProductGroup", "IndividualProduct", "ProductModel", "SomeProducts"}
_OWN = ("@id", "sku", "productID", "gtin", "gtin8", "gtin12", "gtin13", "gtin14", "isbn", "hasVariant", "offers")
_COPIED = (
    *("description", "brand", "manufacturer", "mpn", "category", "itemCondition", "availability", "url"),
    *("gtin", "gtin8", "gtin12", "gtin13", "gtin14", "isbn", "color", "size", "material", "pattern", "priceCurrency"),
)
_OF_A_VARIANT = ("sku", "name", "gtin", "gtin8", "gtin12", "gtin13", "gtin14", "color", "size", "itemCondition")
_NOT_FOR_SALE_HERE = ("isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "itemReviewed", "review")
_ONE_ITEM = ("", "C62", "H87", "EA")  # UN/CEFACT codes; a price for any other unit is that of a litre or the like
_FORMER_PRICE = re.compile(r"ListPrice|Strikethrough|MSRP|SRP")


class _Graph:
    """A node may stand for another, by its `@id` alone."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._named = {each["@id"]: each for each in sorted(nodes, key=len) if isinstance(each.get("@id"), str)}

    def nodes(self, value: Any) -> list[Node]:
        found = (each for each in listed(value) if isinstance(each, dict))
        return [self._named.get(str(each.get("@id")), each) if len(each) <= 2 else each for each in found]

    def text(self, value: Any, keys: Sequence[str] = ("name", "@value", "value", "@id")) -> str:
        first = next(iter(listed(value)), None)
        if isinstance(first, dict):
            node = self.nodes(first)[0]
            first = next((node[key] for key in keys if key in node), None)
        return (first if isinstance(first, Number) else first.strip()) if isinstance(first, str) else ""


def listings(documents: Sequence[tuple[int, Any]]) -> Iterator[tuple[int, Node]]:
    nodes = [(line, node) for line, document in documents for node in _walk(document)]
    graph = _Graph([node for _, node in nodes])
    parents = {id(each): node for _, node in nodes for each in graph.nodes(node.get("hasVariant"))}
    parents |= {id(node): each for _, node in nodes for each in graph.nodes(node.get("isVariantOf"))}
    groups = {id(each) for each in parents.values()}
    sold_by = {id(each): node for _, node in nodes for each in graph.nodes(node.get("itemOffered"))}
    for line, node in nodes:
        if id(node) in groups or not _PRODUCTS & {
            re.split("[/:]", str(each))[-1] for each in listed(node.get("@type"))
        }:
            continue
        parent = parents.get(id(node), {})
        product = {name: value for name, value in parent.items() if name not in _OWN} | node
        outer = graph.nodes(node.get("offers") or sold_by.get(id(node)) or parent.get("offers"))
        offers = [inner for each in outer for inner in graph.nodes(each.get("offers")) or [each]]
        # Offers that differ in none of these are one item, in several currencies or so.
        distinct: dict[tuple[str, ...], Node] = {}
        for each in offers:
            link = graph.text(each.get("url"))
            link = "" if each.get("sku") and "variant" not in link else link
            distinct.setdefault((link, *(graph.text(each.get(name)) for name in _OF_A_VARIANT)), each)
        for offer in distinct.values():
            yield line, _row(graph, product, offer, len(distinct) > 1)
        if not offers and "name" in product and node.keys() & _OWN[1:]:
            yield line, _row(graph, product, {}, False)


def _row(graph: _Graph, product: Node, offer: Node, variant: bool) -> Node:
    cells: Node = {plain_name(name): graph.text(offer.get(name) or product.get(name)) for name in _COPIED}
    title, own = graph.text(product.get("name")), graph.text(offer.get("name")) if variant else ""
    cells["title"] = own if title in own else f"{title} - {own}" if own else title
    ids = (graph.text(each) for each in (product.get("sku"), offer.get("sku"), product.get("productID")))
    cells["sku"] = (variant and graph.text(offer.get("sku") or offer.get("url"))) or next(filter(None, ids), "")
    images = listed(offer.get("image") or product.get("image"))
    cells["images"] = ",".join(filter(None, (graph.text(each, ("contentUrl", "url", "@id")) for each in images)))
    properties = graph.nodes(product.get("additionalProperty"))
    cells["attributes"] = {graph.text(each.get("name")): graph.text(each.get("value")) for each in properties}
    for each in (offer, *graph.nodes(offer.get("priceSpecification"))):
        conditional = _FORMER_PRICE.search(graph.text(each.get("priceType"))) or "validForMemberTier" in each
        measure = graph.text(each.get("referenceQuantity"), ("unitCode", "unitText"))
        if (
            not conditional
            and measure in _ONE_ITEM
            and (price := graph.text(each.get("price") or each.get("lowPrice")))
        ):
            cells |= {"price": price, "pricecurrency": graph.text(each.get("priceCurrency")) or cells["pricecurrency"]}
            break
    return cells


def _walk(document: Any) -> Iterator[Node]:
    waiting = [document]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            value = [each for name, each in value.items() if name not in _NOT_FOR_SALE_HERE]
        if isinstance(value, list):
            waiting += reversed(value)
