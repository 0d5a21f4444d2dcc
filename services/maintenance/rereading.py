"""Stored offers are read again, by another model or vocabulary. No offer moves, so it can run beside workers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from offermatch.services.catalog.bulk import WholeCatalog, beside_workers
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes, Footprint, Head
from offermatch.services.domain.offers import UNNUMBERED, Profile, StoredOffer, with_picture_of
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.records.survivorship import recount
from offermatch.services.runtime.wiring import LoadedModel

PRODUCTS_AT_ONCE = 256


def read_again(loaded: LoadedModel, offers: Sequence[StoredOffer]) -> list[Profile]:
    """Each keeps what was seen of its picture."""
    listings = [each.offer for each in offers]
    fresh = zip(offers, loaded.extractor.read(listings), strict=True)
    return loaded.encode(listings, [with_picture_of(stored.extraction, extraction) for stored, extraction in fresh])


def reread_products(catalog: WholeCatalog, loaded: LoadedModel, progress: Callable[[str], None]) -> int:
    """From where the last run stopped. Returns how many this one did."""

    def attempt(product_ids: Sequence[str], head: Head) -> None:
        changes, consulted = _changes(catalog, product_ids, loaded)
        catalog.commit(changes, head.revision, Footprint(head.last_entry, consulted, [], np.empty(0, np.float32)))

    done = 0
    for product_ids in batched(catalog.product_ids(catalog.state().reread_to), PRODUCTS_AT_ONCE):
        list(in_parts(lambda some: beside_workers(catalog, partial(attempt, some)), product_ids))
        catalog.set_state(reread_to=product_ids[-1])
        done += len(product_ids)
        progress(f"{done:,} products read again")
    catalog.set_state(reread_to=None)
    return done


def _changes(catalog: Catalog, product_ids: Sequence[str], loaded: LoadedModel) -> tuple[Changes, set[str]]:
    changes, members = Changes(), dict[str, list[StoredOffer]]()
    offers = sorted(catalog.members(product_ids, None).values(), key=lambda each: (not each.entry, each.entry or 0))
    for stored, profile in zip(offers, read_again(loaded, offers), strict=True):
        if (stored.extraction, stored.vector) != (profile.extraction, profile.vector):
            if stored.entry and (stored.extraction.keys, stored.vector) != (profile.extraction.keys, profile.vector):
                changes.retired[stored.entry], stored.entry = stored.extraction.keys, UNNUMBERED
            stored.extraction, stored.vector = profile.extraction, profile.vector
            changes.offers[stored.key] = stored
        members.setdefault(stored.product_id, []).append(stored)
    products = catalog.products({stored.product_id for stored in changes.offers.values() if stored})
    for product_id, product in products.items():
        before = product.record()
        recount(product, members[product_id])
        changes.products.append((product, None if (record := product.record()) == before else record))
    # Or a verdict would lapse at its offer's next edit, only because this model reads it differently.
    extractions = {stored.key: stored.extraction for stored in offers}
    for verdict in catalog.verdicts({key for product in products.values() for key in product.judged}):
        left, right = (extractions.get(key, verdict.item_of(key)) for key in verdict.keys)
        changes.verdicts[verdict.keys] = replace(verdict, left_item=left, right_item=right)
    return changes, {*product_ids, *extractions}
