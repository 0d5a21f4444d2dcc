"""The matcher on files: what `offermatch match` does."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.positions import Position
from offermatch.services.domain.steps import Step
from offermatch.services.feeds.files import Feed, FileSource, Tallies, Typed
from offermatch.services.feeds.snapshots import Snapshot, take_snapshot
from offermatch.services.indexer import Indexer
from offermatch.services.pipeline.driver import Driver
from offermatch.services.pipeline.folder import catalog_of, matcher_in, results_in, settings_for
from offermatch.services.pipeline.pool import worker_pool
from offermatch.services.pipeline.price_comparison import compare_prices
from offermatch.services.pipeline.typed_answers import protect_answers, typed_answers
from offermatch.services.pricing.currencies import Rates
from offermatch.services.relay import Relay
from offermatch.services.runtime.pictures.optional import pictures_for_files
from offermatch.services.runtime.settings import Settings

COMPARISON_FILE = "comparison.xlsx"
LOOKED_UP_AT_ONCE = 64
LARGE_BYTES = 100_000  # of feeds that repay worker processes and compiled loops


@dataclass(frozen=True)
class Extras:
    verdicts: Sequence[Feed] = ()
    snapshot: bool = False
    force: bool = False
    reference: str | None = None  # the shop whose prices are compared
    partial: Collection[str] = ()  # shops whose feeds are no part of the snapshot


@dataclass
class Summary:
    messages: int
    outcomes: dict[str, int]
    seconds: float  # from the first read to the last write, without loading the model
    writing_seconds: float  # the part of those that came after the last decision
    steps: dict[Step, float]
    feeds: Tallies
    warnings: list[str]
    comparison: dict[str, int] | None  # the rows of the sheets of pairs
    position: dict[str, int] | None  # items, those undercut and newly so, changes and gaps


def match_files(
    settings: Settings,
    feeds: Sequence[Feed],
    folder: Path,
    progress: Callable[[int], None] = lambda _: None,
    extras: Extras | None = None,
) -> Summary:
    settings, extras, compared = settings_for(folder, settings), extras or Extras(), None
    location, workbook = catalog_of(folder, settings), folder / COMPARISON_FILE
    with matcher_in(folder, settings) as matcher, worker_pool(matcher, settings) as pool:
        if _are_large(feeds):
            pool.warm_up()
        started, catalog = time.perf_counter(), matcher.catalog
        # Whatever can refuse the run comes before its first commit.
        typed = typed_answers([file.path for file in extras.verdicts], location)
        if extras.reference:
            protect_answers(workbook, typed, catalog, location)
        snapshot = _snapshot(feeds, extras, catalog)
        seen = _live(typed, catalog) if all(file.path in typed for file in extras.verdicts) else ()
        source = FileSource(snapshot.feeds, extras.verdicts, snapshot.removals(), seen, typed)
        with closing(source), results_in(folder, matcher) as sink:
            _rewind_if_outdated(catalog, source.name)
            followers = (Indexer(catalog, matcher.index, matcher.step), Relay(catalog, sink, matcher.step))
            driver = Driver(matcher, settings, pool)
            late = pictures_for_files(matcher, feeds)
            messages, outcomes = _run(driver, source, followers, progress)
            if late:
                again = FileSource([], removals=late)
                outcomes += _run(driver, again, followers, lambda more: progress(messages + more))[1]
            decided = time.perf_counter()
        if extras.reference:
            rates = Rates.load(settings.rates)
            compared = compare_prices(matcher, location, extras.reference, rates, workbook, bool(feeds))
            snapshot.warnings += compared.warnings
            if compared.kept:
                kept = f"It is kept, as you saved it, in {compared.kept}"
                snapshot.warnings.append(f"{COMPARISON_FILE} had been edited. {kept}")
    ended, counts = time.perf_counter(), (compared.pairs, compared.position) if compared else (None, None)
    spent = (ended - started, ended - decided, matcher.step.seconds)
    return Summary(messages, dict(outcomes), *spent, source.tallies, snapshot.warnings, *counts)


def _snapshot(feeds: Sequence[Feed], extras: Extras, catalog: Catalog) -> Snapshot:
    whole = [feed for feed in feeds if extras.snapshot and feed.shop not in extras.partial]
    snapshot = take_snapshot(whole, catalog, extras.force) if whole else Snapshot([])
    snapshot.feeds += (feed for feed in feeds if feed not in whole)
    return snapshot


def _are_large(feeds: Sequence[Feed]) -> bool:
    return sum(feed.path.stat().st_size for feed in feeds) >= LARGE_BYTES


def _live(typed: Typed, catalog: Catalog) -> set[str]:
    """A workbook shows offers as they were before this run. Verdicts in JSON lines may be on what the feeds bring."""
    named = {key for answers in typed.values() for answer in answers for key in (answer.left, answer.right)}
    return {key for some in batched(named, LOOKED_UP_AT_ONCE) for key in catalog.offers(some)}


def _rewind_if_outdated(catalog: Catalog, source: str | None) -> None:
    """The same files carry on where they stopped, unless other input has changed the catalog since."""
    revision = catalog.head().revision
    if source and any(position.revision != revision for position in catalog.positions([source]).values()):
        catalog.commit(Changes(positions={source: Position(0)}), revision)


def _run(
    driver: Driver, source: FileSource, followers: Sequence[Indexer | Relay], progress: Callable[[int], None]
) -> tuple[int, Counter[str]]:
    def follow() -> None:
        for follower in followers:
            while follower.advance():
                pass

    messages, outcomes = 0, Counter[str]()
    follow()
    for batch in driver.settled(source, follow):
        source.account(each for part in batch.settled for each in part.batch)
        messages, outcomes = messages + len(batch.messages), outcomes + batch.outcomes
        progress(messages)
    return messages, outcomes
