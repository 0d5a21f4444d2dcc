"""How a repair opens a catalog: as a guest, whoever else is using it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from offermatch.services.candidates.faiss_index import FaissIndex
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.databases import GUEST, Taken
from offermatch.services.domain.changes import Head
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.feeds.logs import FileSink
from offermatch.services.feeds.results import write_state
from offermatch.services.indexer import ENTRIES_AT_ONCE, Indexer
from offermatch.services.maintenance.worker_settings import like_the_workers
from offermatch.services.matcher import Matcher
from offermatch.services.pipeline.folder import CATALOG_FILE
from offermatch.services.relay import Relay
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher


def folder_of(location: str, catalog: Catalog) -> Path | None:
    """Where `match` keeps this catalog's results, if it does."""
    path = Path(location)
    is_one = "://" not in location and path.name == CATALOG_FILE and path.with_name("assignments.jsonl").exists()
    return path.parent if is_one and not catalog.has_read("kafka:") else None


def refresh_results(location: str) -> None:
    """Brings a folder's files up to date. A process that owns the folder does that itself."""
    if "://" not in location:
        with suppress(Taken), closing(WholeCatalog.existing(location)) as catalog:
            if folder := folder_of(location, catalog):
                with closing(FileSink(folder)) as sink:
                    relay = Relay(catalog, sink, Stopwatch())
                    while relay.advance():
                        pass
                write_state(folder, catalog)


class _OwnIndex(FaissIndex):
    """The owner's index is in the owner's process. This one follows the catalog, and moves no watermark."""

    def __init__(self, dimensions: int, catalog: Catalog) -> None:
        super().__init__(dimensions)
        self._catalog, self._reached = catalog, 0

    def reach(self, head: Head) -> tuple[str, int]:
        while len((found := self._catalog.entries_after(self._reached, ENTRIES_AT_ONCE))[0]):
            self.add(*found)
            self._reached = int(found[0][-1])
        return "", self._reached


@contextmanager
def guest_matcher(settings: Settings, location: str, dry_run: bool = False) -> Iterator[Matcher]:
    settings = like_the_workers(with_own_model(settings, location, guess=False), location)
    with open_matcher(settings, location, GUEST, adopt=not dry_run) as matcher:
        yield (
            matcher
            if settings.milvus
            else replace(matcher, index=_OwnIndex(matcher.encode.dimensions, matcher.catalog))
        )


def shorten_tail(matcher: Matcher) -> None:
    """The workers, and so their indexer, may be stopped. Two indexers do each other no harm."""
    head = matcher.catalog.head()
    if head.last_entry - matcher.index.reach(head)[1] > ENTRIES_AT_ONCE:
        Indexer(matcher.catalog, matcher.index, matcher.step).catch_up()
