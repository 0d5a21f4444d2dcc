"""Wires pictures into a loaded model and a matcher."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from offermatch.services.candidates.pictured_index import HASH_BITS, PicturedIndex, side_part, space_of
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.encoding.encoder import Pictures, checked_run, lanes_of
from offermatch.services.feeds.files import Feed, located_updates
from offermatch.services.pictures.addresses import Guard
from offermatch.services.pictures.cache import SightCache
from offermatch.services.pictures.fetching import Fetcher, is_web
from offermatch.services.pictures.gallery import Gallery
from offermatch.services.pictures.head import Head
from offermatch.services.pictures.viewer import Viewer, links_of
from offermatch.services.runtime.connections import open_index, open_network, picture_collection
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.pictures.picture_network import HASHES_ONLY, cache_folder, picture_network
from offermatch.services.runtime.settings import Settings

BATCH = 16  # pictures in a request to Triton


def open_viewer(settings: Settings, model: Model | None) -> Viewer:
    network = picture_network(settings, model)
    fetcher = Fetcher(Guard(tuple(settings.image_allow)), settings.image_timeout, settings.image_connections)
    cache = SightCache(cache_folder(settings) / "pictures.db")
    if not network:
        return Viewer(Gallery(fetcher, cache, None, HASHES_ONLY), None, HASHES_ONLY)
    # In this process each core takes pictures of its own, which is faster than sharing out each product of matrices.
    runner = open_network(settings, network.path, network.fingerprint, threads=1)
    lanes, batch = (lanes_of(runner), BATCH) if settings.triton else (os.cpu_count() or 1, 1)
    embed = partial(checked_run, runner, dimensions=network.features)
    head = _wary(network.head) if settings.policy == "careful" else network.head
    return Viewer(Gallery(fetcher, cache, embed, network.fingerprint, lanes, batch), head, network.space)


def _wary(head: Head) -> Head:
    """A low local density gains nothing: the products may only have fewer pictures than those in training."""
    return replace(head, scale=structs.replace(head.scale, thinnest=head.scale.usual))


def allow_files(viewer: Pictures | None, feeds: Sequence[Feed]) -> None:
    """Lets each offer of these feeds name files below the folder of its own. A pipe has none."""
    folders = {
        feed.name: feed.path.parent for feed in feeds if feed.path.is_file() and feed.path.parts[:2] != ("/", "dev")
    }
    if not (isinstance(viewer, Viewer) and folders):
        return
    linked: dict[str, None] = {}
    held: dict[tuple[str, tuple[str, ...]], Path] = {}
    with suppress(OffermatchError):  # a feed that is cut off is reported by the run itself
        files = [feed for feed in feeds if feed.name in folders]
        for origin, update in located_updates(files, lambda _: None, {}):
            links = links_of(update.offer) if update.offer else ()
            if links:
                linked[update.key] = None
            if not all(map(is_web, links)):
                held[update.key, links] = folders[origin.file or ""]
    viewer.in_feeds = list(linked)
    viewer.folder_of = lambda offer: held.get((offer_key(offer.shop, offer.offer_id), links_of(offer)))


def with_picture_indexes(
    index: VectorIndex, viewer: Viewer, settings: Settings, catalog: SqlCatalog, location: str
) -> PicturedIndex:
    sizes = {"hashes": HASH_BITS} | ({"looks": viewer.dimensions} if viewer.dimensions else {})
    head = catalog.head()
    sides = [
        open_index(
            settings,
            picture_collection(catalog.catalog_id, name, viewer.space),
            size,
            f"{location}.{name}",
            side_part(head, at) if space_of(head) == viewer.space else None,
        )
        for at, (name, size) in enumerate(sizes.items())
    ]
    return PicturedIndex(index, sides, viewer.space, viewer.dimensions, catalog)
