"""Products' vectors, without the rest of their offers."""

from collections.abc import Collection, Iterator

from sqlalchemy import select

from offermatch.services.catalog import tables
from offermatch.services.catalog.sql import SqlCatalog

_O = tables.offers.c
_VECTORS = select(_O.product_id, _O.vector).where(_O.entry.is_not(None))


def indexed_products(catalog: SqlCatalog) -> Iterator[str]:
    """The ids of those that have an offer or a reference offer."""
    return (product_id for (product_id,) in catalog._stream(select(_O.product_id).distinct(), _O.product_id))


def vectors_of(catalog: SqlCatalog, product_ids: Collection[str]) -> dict[str, list[bytes]]:
    """Of each product's representatives."""
    vectors: dict[str, list[bytes]] = {}
    for product_id, vector in catalog._among(_VECTORS, _O.product_id, product_ids):
        vectors.setdefault(product_id, []).append(vector)
    return vectors
