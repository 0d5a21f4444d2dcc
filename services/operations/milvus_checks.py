"""What `doctor` asks of Milvus. Nothing here creates, loads or writes a collection."""

from contextlib import closing

import numpy as np
from pymilvus.client.types import LoadState

from offermatch.services.candidates.exact import NEAREST
from offermatch.services.candidates.milvus_connection import CONNECT_SECONDS, connected
from offermatch.services.candidates.milvus_index import load_state
from offermatch.services.candidates.milvus_search import MilvusSearch
from offermatch.services.catalog import migrations
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.leader_roles import catalog_id
from offermatch.services.catalog.opened import explained
from offermatch.services.runtime.connections import collection_name, milvus_access
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

MOST_HITS = 1_100  # what `similar --count 100` asks for


def server_version(settings: Settings, uri: str) -> str:
    with connected(uri, milvus_access(settings)) as client:
        return str(client.get_server_version(timeout=CONNECT_SECONDS))


def search_catalog(settings: Settings, uri: str, location: str) -> str:
    """The two largest searches that offermatch makes: a full batch, and a long list of similar products."""
    with closing(connect(location)) as database, explained(database), database.engine.connect() as connection:
        if not migrations.version_of(connection):
            return "not tried: the catalog is empty"
        owner = catalog_id(database)
    loaded = LoadedModel.load(settings.model_copy(update={"triton": None, "images": False}))
    search = MilvusSearch(collection_name(owner, loaded.model.fingerprint))
    vectors = np.random.default_rng(0).normal(size=(settings.batch_size, loaded.encode.dimensions)).astype(np.float32)
    with connected(uri, milvus_access(settings)) as client:
        if not client.has_collection(search.collection, timeout=CONNECT_SECONDS):
            return "not tried: the next run creates the collection"
        if load_state(client, search.collection) != LoadState.Loaded:
            return "not tried: the collection is not loaded yet"
        search(client, vectors, NEAREST)
        search(client, vectors[:1], MOST_HITS)
    return "; ".join([f"{len(vectors):,} vectors searched in {search.collection}", *search.described_limits()])
