"""The tables as they are today. A change here needs a migration; a test holds the two equal."""

from offermatch.services.catalog.tables import model, model_review, pictures, plain, prices, repair, review, search
from offermatch.services.catalog.tables.graph import shop_counts, vertices, word_counts
from offermatch.services.catalog.tables.matching import (
    commits,
    exact_keys,
    gaps,
    metadata,
    offers,
    outbox,
    positions,
    products,
    retired,
    reviews,
    state,
    verdicts,
)

__all__ = [
    "commits",
    "exact_keys",
    "gaps",
    "metadata",
    "model",
    "model_review",
    "offers",
    "outbox",
    "pictures",
    "plain",
    "positions",
    "prices",
    "products",
    "repair",
    "retired",
    "review",
    "reviews",
    "search",
    "shop_counts",
    "state",
    "verdicts",
    "vertices",
    "word_counts",
]
