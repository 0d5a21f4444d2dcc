"""The matcher on files: what `offermatch match` does."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.bisecting import Bisector
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.positions import Position
from offermatch.services.domain.steps import Step
from offermatch.services.feeds.answers import Answer, answers_in
from offermatch.services.feeds.files import Feed, FileSource, Tallies
from offermatch.services.feeds.snapshots import Snapshot, take_snapshot
from offermatch.services.indexer import Indexer
from offermatch.services.matcher import Matcher
from offermatch.services.pipeline.folder import catalog_of, matcher_in, results_in, settings_for
from offermatch.services.pipeline.stages import Pipeline, growing_batches
from offermatch.services.pipeline.two_cores import using_two_cores
from offermatch.services.pipeline.worker_process import WorkerProcess
from offermatch.services.relay import Relay
from offermatch.services.runtime.pictures.optional import pictures_for_files
from offermatch.services.runtime.settings import Settings

COMPARISON_FILE = "comparison.xlsx"
LOOKED_UP_AT_ONCE = 64
LARGE_BYTES = 100_000  # of feeds that repay a second process and compiled loops


@dataclass(frozen=True)
class Extras:
    verdicts: Sequence[Feed] = ()
    snapshot: bool = False
    force: bool = False
    reference: str | None = None  # the shop whose prices are compared


@dataclass
class Summary:
    messages: int
    outcomes: dict[str, int]
    seconds: float  # from the first read to the last write, without loading the model
    writing_seconds: float  # the part of those that came after the last decision
    steps: dict[Step, float]
    feeds: Tallies
    warnings: list[str]
    comparison: dict[str, int] | None  # the rows of each sheet


def match_files(
    settings: Settings,
    feeds: Sequence[Feed],
    folder: Path,
    progress: Callable[[int], None] = lambda _: None,
    extras: Extras | None = None,
) -> Summary:
    settings, extras, comparison = settings_for(folder, settings), extras or Extras(), None
    ahead = catalog_of(folder, settings) if _are_large(feeds) else None
    with matcher_in(folder, settings) as matcher, using_two_cores(matcher, settings, ahead) as second:
        started, catalog = time.perf_counter(), matcher.catalog
        # Whatever can refuse the run comes before its first commit.
        typed = [answers_in(file.path) for file in extras.verdicts]
        answers = [answer for some in typed for answer in some]
        if extras.reference:
            from offermatch.services.pipeline import price_comparison  # openpyxl is slow to import

            price_comparison.protect_answers(folder / COMPARISON_FILE, catalog, answers)
        snapshot = take_snapshot(feeds, catalog, extras.force) if extras.snapshot else Snapshot(list(feeds))
        source = FileSource(
            snapshot.feeds, extras.verdicts, snapshot.removals(), _live(answers, catalog) if all(typed) else ()
        )
        with closing(source), results_in(folder, matcher) as sink:
            _rewind_if_outdated(catalog, source.name)
            followers = (Indexer(catalog, matcher.index, matcher.step), Relay(catalog, sink, matcher.step))
            size = settings.batch_size if "batch_size" in settings.model_fields_set else None
            late = pictures_for_files(matcher, feeds)
            messages, outcomes = _run(matcher, second, source, followers, size, progress)
            if late:
                again = FileSource([], removals=late)
                outcomes += _run(matcher, second, again, followers, size, lambda more: progress(messages + more))[1]
            decided = time.perf_counter()
        if extras.reference:
            comparison, kept = price_comparison.compare_prices(matcher, extras.reference, folder / COMPARISON_FILE)
            if kept:
                snapshot.warnings.append(f"{COMPARISON_FILE} had been edited. It is kept, as you saved it, in {kept}")
    ended, steps = time.perf_counter(), matcher.step.seconds
    return Summary(
        messages, dict(outcomes), ended - started, ended - decided, steps, source.tallies, snapshot.warnings, comparison
    )


def _are_large(feeds: Sequence[Feed]) -> bool:
    return sum(feed.path.stat().st_size for feed in feeds) >= LARGE_BYTES


def _live(answers: Sequence[Answer], catalog: Catalog) -> set[str]:
    """A workbook shows offers as they were before this run. Verdicts in JSON lines may be on what the feeds bring."""
    named = {key for answer in answers for key in (answer.left, answer.right)}
    return {key for some in batched(named, LOOKED_UP_AT_ONCE) for key in catalog.offers(some)}


def _rewind_if_outdated(catalog: Catalog, source: str | None) -> None:
    """The same files carry on where they stopped, unless other input has changed the catalog since."""
    revision = catalog.head().revision
    if source and any(position.revision != revision for position in catalog.positions([source]).values()):
        catalog.commit(Changes(positions={source: Position(0)}), revision)


def _run(
    matcher: Matcher,
    second: WorkerProcess,
    source: FileSource,
    followers: Sequence[Indexer | Relay],
    batch_size: int | None,
    progress: Callable[[int], None],
) -> tuple[int, Counter[str]]:
    def follow() -> None:
        for follower in followers:
            while follower.advance():
                pass

    messages, outcomes = 0, Counter[str]()
    bisector = Bisector(matcher, lambda prepared: source.explain(prepared.batch))

    for batch in Pipeline(bisector, second, growing_batches(source, batch_size)).settled(follow):
        source.account(each for part in batch.settled for each in part.batch)
        messages, outcomes = messages + len(batch.messages), outcomes + batch.outcomes
        progress(messages)
    return messages, outcomes
