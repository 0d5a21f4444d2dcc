"""`catalog republish`: the whole state again, numbered above all that consumers have seen."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from offermatch.schemas.events import Decision, Product, Reason
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.restoring import move_past
from offermatch.services.catalog.selecting import Selection, selected
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import OUTDATED_INDEX
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.products import CanonicalRecord, ProductSummary
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.maintenance.editing import Edit, edited

Published = Callable[[], Iterable[Decision | Product]]  # reads, from the start, what consumers were sent

AT_ONCE = 1_024
REPUBLISHED = Reason("republished", "the catalog's state was sent again")


def published_in(folder: Path) -> Iterator[Decision | Product]:
    for name, kind in (("decisions.jsonl", Decision), ("products.jsonl", Product)):
        if (folder / name).exists():
            with (folder / name).open("rb") as lines:
                yield from filter(None, (as_event(line, kind) for line in lines))


def as_event(value: bytes | None, kind: type[Decision] | type[Product]) -> Decision | Product | None:
    """None for what offermatch did not write."""
    try:
        event: Decision | Product = msgspec.json.decode(value or b"", type=kind)
    except msgspec.DecodeError:
        return None
    return event


def republish(
    catalog: WholeCatalog, published: Published, force: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Counter[str]:
    """Each part is read and sent in one commit, so it can run beside workers, and again."""
    highest, strangers = _survey(catalog, published, force)
    catalog.lost_in_failover(lambda: highest)
    # Products are never deleted, so one that the catalog lacks tells of a restore that no worker has noticed.
    if not move_past(catalog, highest) and strangers and not catalog.state().restored:
        catalog.set_state(index_id=OUTDATED_INDEX, watermark=0, restored=True)
    counts, withdrawn = Counter[str](), set[str]()
    for events in batched((each for each in published() if each.sequence <= highest), AT_ONCE):
        counts += edited(catalog, partial(_withdraw, events, withdrawn))
    for product_ids in batched(catalog.product_ids(), AT_ONCE):
        counts["products"] += sum(in_parts(lambda some: edited(catalog, partial(_products, some)), product_ids))
        progress(f"{counts['products']:,} products")
    for keys in batched((key for key, _ in selected(catalog, Selection())), AT_ONCE):
        counts["offers"] += sum(in_parts(lambda some: edited(catalog, partial(_offers, some)), keys))
        progress(f"{counts['offers']:,} offers")
    catalog.set_state(restored=False)
    return counts


def _survey(catalog: WholeCatalog, published: Published, force: bool) -> tuple[int, bool]:
    """The highest sequence, and whether any product is unknown to the catalog."""
    highest, any_known, any_unknown = 0, False, False
    for events in batched(published(), AT_ONCE):
        highest = max(highest, *(each.sequence for each in events))
        product_ids = {each.product_id for each in events if isinstance(each, Product)}
        known = catalog.products(product_ids)
        any_known, any_unknown = any_known or bool(known), any_unknown or len(known) < len(product_ids)
    if any_unknown and not (any_known or force):
        raise OffermatchError(
            "This catalog has none of the products that consumers hold, so they would lose them all",
            "Check --catalog and --topic-prefix. If you want that, add --force.",
        )
    return highest, any_unknown


def _withdraw(events: Sequence[Decision | Product], withdrawn: set[str], edit: Edit) -> Counter[str]:
    """What consumers hold and the catalog does not. Such a product is stored as removed, so its id stays taken."""
    unit, now = edit.unit, datetime.now(UTC).isoformat(timespec="milliseconds")
    products = {each.product_id: each for each in events if isinstance(each, Product)}
    offers = {
        offer_key(each.shop, each.offer_id): each
        for each in events
        if isinstance(each, Decision) and each.outcome != "removed"
    }
    unit.recall_products(products)
    unknown = [each for product_id, each in products.items() if product_id not in unit.products]
    for each in unknown:
        record = CanonicalRecord("", each.title, each.brand, each.category, None)
        unit.add(ProductSummary(each.product_id, record, imported=unit.closed))  # or no event would name it
    live = edit.catalog.offers(offers)
    gone = {key: last for key, last in offers.items() if key not in live and key not in withdrawn}
    for last in gone.values():
        kept = {name: getattr(last, name) for name in ("shop", "offer_id", "title", "url", "price", "currency")}
        edit.changes.decisions.append(
            Decision(
                decided_at=now,
                outcome="removed",
                product_id=None,
                previous_product_id=last.product_id,
                review_id=None,
                availability=last.availability,
                price_status="unchecked",
                warnings=[],
                reasons=[REPUBLISHED],
                **kept,
            )
        )
    if unknown or gone:
        edit.commit(gone)
    withdrawn.update(gone)
    return Counter({"products withdrawn": len(unknown), "offers withdrawn": len(gone)})


def _products(product_ids: Sequence[str], edit: Edit) -> int:
    products = edit.catalog.products(product_ids).values()
    edit.changes.products += [(each, each.record()) for each in products if not each.unmatched]
    edit.commit(product_ids)
    return len(edit.changes.products)


def _offers(keys: Sequence[str], edit: Edit) -> int:
    live = edit.catalog.offers(keys)
    for stored in live.values():
        edit.announce(stored, "updated").reasons = [REPUBLISHED]
    edit.commit(keys)
    return len(live)
