"""The index of a catalog that another process may own."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.runtime.connections import collection_name, index_file, open_index
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

ENTRIES_AT_ONCE = 10_000


@contextmanager
def guest_index(catalog: GuestCatalog, settings: Settings, loaded: LoadedModel, location: str) -> Iterator[VectorIndex]:
    """Milvus is only searched. An index in this process is a copy, brought up to date and never saved."""
    head, dimensions = catalog.head(), loaded.encode.dimensions
    if settings.milvus:
        collection = collection_name(catalog.catalog_id, loaded.model.fingerprint)
        with closing(open_index(settings, collection, dimensions, location, head)) as shared:
            if shared.reach(head)[1]:
                yield shared
                return
    from offermatch.services.candidates.faiss_index import FaissIndex

    own = FaissIndex(dimensions, head, index_file(location))
    reached = own.reach(head)[1]
    while len((page := catalog.entries_after(reached, ENTRIES_AT_ONCE))[0]):
        own.add(*page)
        reached = int(page[0][-1])
    yield own
