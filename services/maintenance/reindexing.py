"""`catalog reindex`: a new index from the catalog's vectors, and first new vectors if the encoder is another."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.next_vectors import NextVectors
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.indexer import Indexer
from offermatch.services.maintenance.rereading import reread_products
from offermatch.services.maintenance.upgrading import Upgrade
from offermatch.services.maintenance.worker_settings import require_theirs
from offermatch.services.operations.checks import check_encoder
from offermatch.services.runtime.connections import collection_name, open_index
from offermatch.services.runtime.model import SHIPPED_NAME
from offermatch.services.runtime.own_model import adopt_model, announce_model, with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel


class Reindexed(NamedTuple):
    reread: int | None  # products that this run read again; None if it had no reason to
    encoder: str
    live: bool  # False while it waits beside the live one
    waiting: str | None = None  # another encoder, whose build this run left alone


@dataclass
class _Indexes:
    settings: Settings
    location: str
    catalog: WholeCatalog
    dimensions: int = 0

    def of(self, encoder: str) -> closing[VectorIndex]:
        collection = collection_name(self.catalog.catalog_id, encoder)
        return closing(open_index(self.settings, collection, self.dimensions, self.location, None))

    def drop(self, encoder: str | None) -> None:
        if encoder and self.settings.milvus:
            with self.of(encoder) as index:
                index.clear()


def reindex(
    settings: Settings,
    location: str,
    reread: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    switch: bool = True,
) -> Reindexed:
    """Beside the workers if they can share the catalog. An index in a worker's process could not be replaced."""
    settings = with_own_model(settings, location, guess=False)
    loaded = LoadedModel.load(settings.model_copy(update={"images": False}))  # stored offers keep their pictures
    encoder, shared = loaded.model.fingerprint, bool(settings.milvus) and "://" in location
    with closing(WholeCatalog.existing(location, guest=shared)) as catalog:
        indexes, before = _Indexes(settings, location, catalog, loaded.encode.dimensions), catalog.state()
        if before.encoder != encoder:
            if "model" not in settings.model_fields_set and before.model != SHIPPED_NAME and before.last_entry:
                raise OffermatchError(
                    f"No model is named, and the catalog's encoder {before.encoder} is not the shipped model's",
                    f"Give its --model. To move it to the shipped one, give --model {SHIPPED_NAME}.",
                )
            require_theirs(["vocabulary"], settings, catalog)
            _upgrade(indexes, loaded, switch, progress)
            if not switch:
                return Reindexed(None, encoder, live=False)
            announce_model(loaded.model, before.model)
            indexes.drop(before.encoder)
        elif reread or before.reread_to is not None:
            require_theirs(["vocabulary"], settings, catalog)
            catalog.set_state(reread_to=before.reread_to or "")
        catalog.insist_on(encoder)
        adopt_model(catalog, settings, loaded.model)
        waiting = catalog.state().next_encoder
        count = None if catalog.state().reread_to is None else reread_products(catalog, loaded, progress)
        with indexes.of(encoder) as index:
            if count is None or not settings.milvus:
                index.clear()
                catalog.mark_indexed("", 0)
                catalog.clear_postings()
            elif shared:
                return Reindexed(count, encoder, True, waiting)  # the workers' indexer does the rest
            indexer = Indexer(catalog, index, Stopwatch())
            while indexer.advance():
                head = catalog.head()
                progress(f"indexed up to entry {head.watermark:,} of {head.last_entry:,}")
    return Reindexed(count, encoder, True, waiting)


def _upgrade(indexes: _Indexes, loaded: LoadedModel, switch: bool, progress: Callable[[str], None]) -> None:
    vectors, encoder = NextVectors(indexes.catalog), loaded.model.fingerprint
    if indexes.settings.triton:
        check_encoder(indexes.settings)  # before another build is dropped for this one
    if (unwanted := vectors.begin(encoder).next_encoder) != encoder:
        indexes.drop(unwanted)
    with indexes.of(encoder) as index:
        Upgrade(indexes.catalog, vectors, loaded, index if indexes.settings.milvus else None, progress).run(switch)


def abandon_build(settings: Settings, location: str) -> str | None:
    """Returns the encoder that it was for, if there was one."""
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        vectors = NextVectors(catalog)
        encoder: str | None = vectors.begin(None).next_encoder
        if encoder:
            with vectors.locked() as (connection, _):
                vectors.discard(connection)
            _Indexes(settings, location, catalog).drop(encoder)
    return encoder
