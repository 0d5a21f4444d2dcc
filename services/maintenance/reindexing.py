"""`catalog reindex`: a new index from the catalog's vectors, and first new vectors if the encoder is another."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from offermatch.services.catalog.sql import UNFINISHED
from offermatch.services.catalog.whole import WholeCatalog
from offermatch.services.deciding.election import recount
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import UNNUMBERED, StoredOffer
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.indexer import Indexer
from offermatch.services.runtime.connections import collection_name, open_index
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert

PRODUCTS_AT_ONCE = 512
_SOURCE = "reindex"  # its position is how many products are done


class Reindexed(NamedTuple):
    reread: int | None  # products that this run read again; None if it had no reason to
    encoder: str


def reindex(
    settings: Settings, location: str, reread: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Reindexed:
    expert = Expert.load(settings)
    encoder, count = expert.model.fingerprint, None
    with closing(WholeCatalog.existing(location)) as catalog:

        def index_of(fingerprint: str) -> closing[VectorIndex]:
            collection = collection_name(catalog.catalog_id, fingerprint)
            return closing(open_index(settings, collection, expert.encode.dimensions, location, None))

        before = catalog.encoder() or encoder
        with index_of(before.removeprefix(UNFINISHED)) as index:
            index.clear()
        catalog.mark_indexed("", 0)
        if reread or catalog.encoder() != encoder:
            count = _read_all_again(catalog, expert, progress)
        with index_of(encoder) as index:
            index.clear()
            indexer = Indexer(catalog, index, Stopwatch())
            while indexer.advance():
                head = catalog.head()
                progress(f"indexed up to entry {head.watermark:,} of {head.last_entry:,}")
    return Reindexed(count, encoder)


def _read_all_again(catalog: WholeCatalog, expert: Expert, progress: Callable[[str], None]) -> int:
    """Until its last commit the catalog fits no encoder, so nothing can match against a mixture, or add a product."""
    encoder = expert.model.fingerprint
    if catalog.encoder() != UNFINISHED + encoder:
        catalog.commit(Changes(positions={_SOURCE: 0}, encoder=UNFINISHED + encoder), catalog.head().revision)
    start = done = catalog.positions([_SOURCE])[_SOURCE].offset
    for product_ids in batched(islice(catalog.product_ids(), done, None), PRODUCTS_AT_ONCE):
        changes = _read_again(catalog, product_ids, expert)
        changes.positions[_SOURCE] = done = done + len(product_ids)
        catalog.commit(changes, catalog.head().revision)
        progress(f"{done:,} products read again")
    catalog.commit(Changes(encoder=encoder), catalog.head().revision)
    return done - start


def _read_again(catalog: Catalog, product_ids: Sequence[str], expert: Expert) -> Changes:
    """No offer moves, so no verdict or review is affected."""
    changes, members = Changes(), dict[str, list[StoredOffer]]()
    offers = sorted(catalog.members(product_ids, None).values(), key=lambda each: (not each.entry, each.entry or 0))
    for stored, profile in zip(offers, expert.profiles([each.offer for each in offers]), strict=True):
        if stored.entry:
            changes.retired[stored.entry], stored.entry = stored.reading.keys, UNNUMBERED
        stored.reading, stored.vector = profile.reading, profile.vector
        changes.offers[stored.key] = stored
        members.setdefault(stored.product_id, []).append(stored)
    products = catalog.products(members)
    for product_id, product in products.items():
        before = product.record()
        recount(product, members[product_id])
        changes.products.append((product, None if (record := product.record()) == before else record))
    # Or a verdict would lapse at its offer's next edit, only because this model reads it differently.
    readings = {stored.key: stored.reading for stored in offers}
    for verdict in catalog.verdicts({key for product in products.values() for key in product.judged}):
        left, right = (readings.get(key, verdict.item_of(key)) for key in verdict.keys)
        changes.verdicts[verdict.keys] = replace(verdict, left_item=left, right_item=right)
    return changes
