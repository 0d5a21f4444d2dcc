"""Whether other workers' commits have touched what a batch rests on. Both halves run under the catalog lock."""

import msgspec
import numpy as np
from sqlalchemy import Connection, delete, insert, select

from offermatch.services.catalog import tables
from offermatch.services.domain.changes import Changes, Footprint
from offermatch.services.domain.offers import unpack_vectors

KEPT_COMMITS = 512
_COMMITS, _OFFERS = tables.commits.c, tables.offers.c
_touched = msgspec.msgpack.Decoder(list[str | int]).decode


def log_commit(connection: Connection, revision: int, changes: Changes) -> None:
    if changes.blocks:  # any batch may hold that shop's offers, and a gap in the log overlaps with all
        return
    touched = [
        *changes.held,
        *changes.seen,
        *changes.offers,
        *changes.positions,
        *changes.vertices,
        *(vertex.node for vertex in changes.vertices.values()),
        *(product.product_id for product, _ in changes.products),
        *(review.other_product_id for review in changes.reviews.values() if review),
        *(key for keys in changes.verdicts for key in keys),
        *(key for stored in changes.offers.values() if stored for key in stored.extraction.keys),
    ]
    connection.execute(insert(tables.commits).values(revision=revision, touched=msgspec.msgpack.encode(touched)))
    connection.execute(delete(tables.commits).where(_COMMITS.revision <= revision - KEPT_COMMITS))


def overlaps(connection: Connection, since: int, now: int, changes: Changes, footprint: Footprint) -> bool:
    logged = connection.scalars(select(_COMMITS.touched).where(_COMMITS.revision > since)).all()
    exact_keys = (key for profile in footprint.profiles for key in profile.extraction.keys)
    own = {*footprint.consulted, *changes.positions, *exact_keys, *(each.node for each in changes.vertices.values())}
    if len(logged) != now - since or not all(own.isdisjoint(_touched(each)) for each in logged):
        return True
    if not footprint.profiles:
        return False
    added = connection.scalars(select(_OFFERS.vector).where(_OFFERS.entry > footprint.last_entry)).all()
    vectors = unpack_vectors([profile.vector for profile in footprint.profiles])
    return bool(added) and bool(np.any(unpack_vectors(list(added)) @ vectors.T >= footprint.floors))
