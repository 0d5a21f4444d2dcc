"""Imports made-up catalogs."""

import shutil
from contextlib import closing
from pathlib import Path

from support import Harness, write_feed

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.offers import unpack_vectors
from offermatch.services.feeds.files import Feed
from offermatch.services.maintenance.export_format import Sources
from offermatch.services.maintenance.importing import import_catalog
from offermatch.services.runtime.model import SHIPPED, Model, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel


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


def mirrored_model(folder):
    """The shipped one, with every vector negated: as good, and as far as can be from the shipped encoder's."""

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    file = shutil.copytree(SHIPPED, folder) / "encoder.onnx"
    # Protocol buffers merge what is appended: a graph (7) with a node (1), its input (1), output (2) and operator (4).
    negation = field(7, field(1, field(1, b"vectorz") + field(2, b"vectors") + field(4, b"Neg")))
    file.write_bytes(file.read_bytes().replace(b"\x12\x07vectors", b"\x12\x07vectorz", 1) + negation)
    seal(folder, Model.load().manifest)
    return folder


def vectors_of(location, model):
    """The live offers, once it is checked that each has this model's vector."""
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        stored = list(catalog.members(list(catalog.product_ids()), None).values())
    fresh = LoadedModel.load(Settings(model=model)).profiles([each.offer for each in stored])
    cosines = (unpack_vectors([each.vector for each in stored]) * unpack_vectors([e.vector for e in fresh])).sum(axis=1)
    assert cosines.min() > 0.99
    return stored
