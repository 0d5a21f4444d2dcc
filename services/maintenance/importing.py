"""`catalog import`. What the catalog already holds is passed over, so a second run carries on from the first."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from offermatch.schemas.events import DeadLetter
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.answers import answers_in
from offermatch.services.indexer import ENTRIES_AT_ONCE, Indexer
from offermatch.services.maintenance.export_format import Counted, Sources
from offermatch.services.maintenance.importer import Imported, Importer
from offermatch.services.maintenance.plan import Plan
from offermatch.services.pipeline.pool import worker_pool
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.pictures.optional import allow_files
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher


def import_catalog(
    settings: Settings,
    location: str,
    sources: Sources,
    refused: Callable[[DeadLetter], None],
    progress: Callable[[str], None] = lambda _: None,
) -> Imported:
    settings = with_own_model(settings, location, first=sources.model)
    if sources.closed and settings.closed is None:
        settings = settings.model_copy(update={"closed": True})
    with (
        open_matcher(settings, location) as matcher,
        worker_pool(matcher, settings),
        closing(Plan()) as plan,
        ThreadPoolExecutor(2) as background,
    ):
        started = time.perf_counter()
        allow_files(matcher.encode.pictures, [*sources.offers, *filter(None, [sources.products])])
        if sources.statistics and not matcher.catalog.counts_after(0):
            _restore_counts(matcher.catalog, sources.statistics)
        if sources.assignments:
            plan.read_assignments(sources.assignments)
        if sources.states:
            plan.read_states(sources.states)
        if matcher.catalog.head().closed:
            plan.keep_reviews_of_imports()
        for file in sources.verdicts:
            answers_in(file.path)  # an answer that cannot be read stops it here
        importer = Importer(matcher, plan, sources, refused, Imported(), background)
        indexer = Indexer(matcher.catalog, matcher.index, matcher.step)
        indexing = background.submit(_index_whole_rounds, indexer)
        for _ in importer.batches():
            if indexing.done():
                indexing.result()
                indexing = background.submit(_index_whole_rounds, indexer)
            progress(f"{importer.done.counts.total():,} rows")
        indexing.result()
        progress("indexing")
        indexer.catch_up()
    importer.done.seconds = time.perf_counter() - started
    return importer.done


def _restore_counts(catalog: Catalog, path: Path) -> None:
    counted = msgspec.json.decode(path.read_bytes(), type=Counted)
    increments = np.array(counted.words, np.uint32).reshape(-1, 2)
    catalog.commit(Changes(increments=increments, shops=counted.shops), catalog.head().revision)


def _index_whole_rounds(indexer: Indexer) -> None:
    """A graph depends on how its vectors were grouped, so the groups must not depend on timing."""
    while (head := indexer.catalog.head()).last_entry - indexer.index.reach(head)[1] >= ENTRIES_AT_ONCE:
        if not indexer.advance():
            return
