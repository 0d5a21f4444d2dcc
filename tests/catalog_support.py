"""Imports made-up catalogs."""

from pathlib import Path

from support import Harness, write_feed

from offermatch.services.feeds.files import Feed
from offermatch.services.maintenance.form import Sources
from offermatch.services.maintenance.importing import import_catalog
from offermatch.services.runtime.settings import Settings


def sources(products=(), offers=(), verdicts=()):
    """`products` are ids with their fields; `offers`, product ids with an offer each."""
    rows = [{"shop": each["shop"], "offer_id": each["offer_id"], "product_id": own} for own, each in offers if own]
    return Sources(
        [Feed(write_feed("offers.in", [each for _, each in offers]))],
        Feed(write_feed("products.in", [{"product_id": own} | fields for own, fields in dict(products).items()])),
        write_feed("assignments.in", rows) if rows else None,
        [Feed(write_feed("verdicts.in", verdicts))],
    )


def load(location, given, **options):
    """Returns the counts and the refusals."""
    letters = []
    given = Sources.of_export(Path(given)) if isinstance(given, str) else given
    return import_catalog(Settings(), location, given, letters.append, **options).counts, letters


def places(catalog):
    return {row["shop"]: row["product_id"] for row in catalog.assignments()}


def listening(matcher):
    """A harness that has heard the events that were waiting."""
    harness = Harness(matcher)
    harness.send()
    return harness
