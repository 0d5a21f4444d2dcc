"""The matcher on files: what `offermatch match` does."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.bisecting import Bisector
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.steps import Step
from offermatch.services.feeds.files import Feed, FileSource, Tallies
from offermatch.services.feeds.results import FileSink, write_whole
from offermatch.services.indexer import Indexer
from offermatch.services.matcher import Matcher
from offermatch.services.relay import Relay
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

CATALOG_FILE = "catalog.db"


@dataclass
class Summary:
    messages: int
    outcomes: dict[str, int]
    seconds: float  # from the first read to the last write, without loading the model
    steps: dict[Step, float]
    feeds: Tallies


def match_files(
    settings: Settings,
    feeds: Sequence[Feed],
    folder: Path,
    progress: Callable[[int], None] = lambda _: None,
    verdicts: Sequence[Feed] = (),
) -> Summary:
    folder.mkdir(parents=True, exist_ok=True)
    with open_matcher(settings, settings.catalog or str(folder / CATALOG_FILE)) as matcher:
        started = time.perf_counter()
        catalog = matcher.catalog
        if catalog.has_read("kafka:"):
            cause = "A worker feeds this catalog, and its consumers would never see what `match` decides"
            raise OffermatchError(cause, "Send the feed with `offermatch publish`, or use another catalog.")
        with closing(FileSource(feeds, verdicts)) as source, closing(FileSink(folder)) as sink:
            _rewind_if_outdated(catalog, source.name)
            followers = (Indexer(catalog, matcher.index, matcher.step), Relay(catalog, sink, matcher.step))
            try:
                messages, outcomes = _run(matcher, source, followers, settings.batch_size, progress)
            finally:
                # Also after an error, so that the files show all that was committed.
                write_whole(folder / "assignments.jsonl", catalog.assignments())
                write_whole(folder / "products.jsonl", catalog.product_records())
    return Summary(messages, dict(outcomes), time.perf_counter() - started, matcher.step.seconds, source.tallies)


def _rewind_if_outdated(catalog: Catalog, source: str | None) -> None:
    """The same files carry on where they stopped, unless other input has changed the catalog since."""
    revision = catalog.head().revision
    if source and any(position.revision != revision for position in catalog.positions([source]).values()):
        catalog.commit(Changes(positions={source: 0}), revision)


def _run(
    matcher: Matcher,
    source: FileSource,
    followers: Sequence[Indexer | Relay],
    batch_size: int,
    progress: Callable[[int], None],
) -> tuple[int, Counter[str]]:
    def follow() -> None:
        for follower in followers:
            while follower.advance():
                pass

    messages, outcomes = 0, Counter[str]()
    bisector = Bisector(matcher, lambda prepared: source.explain(prepared.batch))
    with ThreadPoolExecutor(1) as background:
        # Step 8 overlaps the next batch's preparing. Settling waits for it, so every run finds the same candidates.
        following = background.submit(follow)
        while batch := source.read(batch_size):
            prepared = bisector.prepare(batch)
            following.result()
            outcomes += bisector.settle(prepared)
            source.account(each for part in prepared.settled for each in part.batch)
            following = background.submit(follow)
            messages += len(batch)
            progress(messages)
        following.result()
    return messages, outcomes
