"""`catalog export`: a catalog as the files that `catalog import` reads."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec

from offermatch.schemas.events import to_json
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import REFERENCE_SHOP, offer_key, split_key
from offermatch.services.domain.products import ProductSummary
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.domain.statistics import summed
from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.results import replacing
from offermatch.services.maintenance import export_format
from offermatch.services.runtime.own_model import export_model

Lines = Iterator[tuple[str, bytes]]  # each with the name of its file

_AT_ONCE = 2_048
_FILES = (
    export_format.PRODUCTS,
    export_format.OFFERS,
    export_format.ASSIGNMENTS,
    export_format.VERDICTS,
    export_format.STATES,
    export_format.STATISTICS,
)


def export_catalog(location: str, folder: Path, progress: Callable[[str], None] = lambda _: None) -> Counter[str]:
    """Returns the number of lines in each file."""
    if (folder / export_format.PRODUCTS).exists() and not (folder / export_format.STATES).exists():
        raise OffermatchError(
            f"{folder} holds a {export_format.PRODUCTS} that no export wrote, and it would be replaced",
            "Give another --out.",
        )
    counts = Counter[str]()
    with closing(WholeCatalog.existing(location)) as catalog:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            files = {name: stack.enter_context(replacing(folder / name)) for name in _FILES}
            products = _by_batch(partial(_products, catalog), catalog.product_ids())
            for lines in (products, _offers(catalog), _by_batch(partial(_verdicts, catalog), catalog.judged_keys())):
                for name, line in lines:
                    files[name].write(line + b"\n")
                    counts[name] += 1
                    if counts[name] % 10_000 == 0:
                        progress(f"{counts[name]:,} lines of {name}")
            files[export_format.STATISTICS].write(to_json(_counted(catalog)) + b"\n")
            sizes = {name: file.tell() for name, file in files.items()}
            (folder / export_format.MANIFEST).unlink(missing_ok=True)
        model = export_model(catalog, folder)
        manifest = export_format.Manifest(
            export_format.FORMAT, catalog.sequence(), sizes, model.name if model else None, catalog.head().closed
        )
        with replacing(folder / export_format.MANIFEST) as file:
            file.write(to_json(manifest) + b"\n")
    return counts


def _counted(catalog: WholeCatalog) -> export_format.Counted:
    logged = catalog.counts_after(0)
    return export_format.Counted(summed(logged.increments).tolist() if logged else [], catalog.all_shop_counts())


def _by_batch(lines_of: Callable[[Sequence[str]], Lines], keys: Iterator[str]) -> Lines:
    for batch in batched(keys, _AT_ONCE):
        yield from chain.from_iterable(in_parts(lambda some: list(lines_of(some)), batch))


def _products(catalog: WholeCatalog, product_ids: Sequence[str]) -> Lines:
    products = catalog.products(product_ids)
    reviews = catalog.reviews([each.review_id for each in products.values() if each.review_id])
    reference_offers = catalog.offers([offer_key(REFERENCE_SHOP, each) for each in product_ids])
    for product in map(products.__getitem__, product_ids):
        if reference_offer := reference_offers.get(offer_key(REFERENCE_SHOP, product.product_id)):
            fields = msgspec.to_builtins(reference_offer.offer)
            yield export_format.PRODUCTS, to_json({"product_id": fields.pop("offer_id")} | _filled(fields))
        elif product.offer_count:
            yield export_format.PRODUCTS, to_json(_described(product))
        state = export_format.ProductState(
            product.product_id,
            product.born,
            product.canonical,
            product.record().attributes,
            imported=product.imported,
            has_reference_offer=product.has_reference_offer,
            ended=not product.offer_count,
            merged_into=product.merged_into,
            review=reviews.get(product.review_id or ""),
        )
        yield export_format.STATES, to_json(state)


def _described(product: ProductSummary) -> dict[str, object]:
    fields = {name: getattr(product.canonical, name) for name in ("title", "brand", "image_url")}
    gtin = max(product.gtins, key=product.gtins.__getitem__, default=None)
    return _filled({"product_id": product.product_id, **fields, "category": product.category, "gtin": gtin})


def _filled(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _offers(catalog: WholeCatalog) -> Lines:
    for update, product_id, placement, price_status in catalog.versions():
        shop, offer_id = split_key(update.key)
        # A deleted offer's time still tells a late version from a new one.
        if shop != REFERENCE_SHOP and (update.offer or update.updated_at is not None):
            yield export_format.OFFERS, as_message(update)
            if update.offer:
                place = {"product_id": product_id, "placement": placement, "price_status": price_status}
                yield export_format.ASSIGNMENTS, to_json({"shop": shop, "offer_id": offer_id} | place)


def _verdicts(catalog: WholeCatalog, left_keys: Sequence[str]) -> Lines:
    keys = set(left_keys)
    verdicts = [each for each in catalog.verdicts(keys) if each.left_key in keys]
    live = catalog.offers({key for each in verdicts for key in each.keys})
    for each in verdicts:
        left, right = (dict(zip(("shop", "offer_id"), split_key(key), strict=True)) for key in each.keys)
        fields = {"left": left, "right": right, "same": each.same, "reviewer": each.reviewer}
        items = {} if live.keys() >= set(each.keys) else {"items": (each.left_item, each.right_item)}
        yield export_format.VERDICTS, to_json(fields | items)
