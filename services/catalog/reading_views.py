"""What the Python API reads of the views."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import select

from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.catalog.views import VIEWS, in_order
from offermatch.services.domain.ports import Catalog


def placements(catalog: Catalog, keys: Collection[str]) -> dict[str, tuple[str | None, str, float | None]]:
    """The product, outcome and probability of each live offer."""
    assert isinstance(catalog, SqlCatalog)
    shown = VIEWS["offers"].selected_columns
    query = VIEWS["offers"].with_only_columns(shown.offer_key, shown.product_id, shown.outcome, shown.probability)
    rows = catalog._rows(query.where(shown.offer_key.in_(select(catalog._database.values(keys)))))
    return {key: (product_id, outcome, probability) for key, product_id, outcome, probability in rows}


def open_questions(catalog: Catalog, limit: int | None) -> list[dict[str, Any]]:
    assert isinstance(catalog, SqlCatalog)
    return [row._asdict() for row in catalog._rows(in_order("questions").limit(limit))]
