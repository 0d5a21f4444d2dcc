"""What people see. Data goes to standard output; progress and warnings go to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from offermatch.schemas.events import DeadLetter, Decision, Origin, Reason
    from offermatch.services.feeds.files import Tallies

LISTED_BAD_LINES = 10
_LOG_EVERY_SECONDS = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """A shop's text cannot send commands to the terminal."""
    return _CONTROL.sub(" ", text)


def say(text: str) -> None:
    print(plain(text), flush=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, figures on the right. A row may be short."""
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    for name, *figures in rows:
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip())


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; elsewhere, a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("starting") as status:
            yield lambda text: status.update(Text(text))
        return
    last = monotonic()

    def log(text: str) -> None:
        nonlocal last
        if monotonic() - last >= _LOG_EVERY_SECONDS:
            last = monotonic()
            warn(text)

    yield log


@contextmanager
def bar() -> Iterator[Callable[[str, int, int], object]]:
    """`progress` for work of a known size. It is told a stage, how much of it is done, and its size."""
    if not sys.stderr.isatty():
        with progress() as show:
            yield lambda stage, done, size: show(f"{stage}: {done:,} of {size:,}")
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as shown:
        task = shown.add_task("starting", total=None)
        yield lambda stage, done, size: shown.update(task, description=stage, completed=done, total=size)


class BadLines:
    """Reports the first few lines that are no offer."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, letter: "DeadLetter") -> None:
        self.report(letter.origin, letter.detail)

    def report(self, origin: "Origin", detail: str) -> None:
        self.count += 1
        if self.count <= LISTED_BAD_LINES:
            warn(f"{origin.file}, line {origin.line}: {detail}")
        elif self.count == LISTED_BAD_LINES + 1:
            warn("Further bad lines are counted, but not listed.")


def show_tallies(tallies: "Tallies", always: bool = False, noun: str = "offers") -> None:
    """Offer messages need no reader, so by default there is nothing to say of them."""
    from offermatch.services.feeds.formats.recognising import MESSAGES

    for file, tally in tallies.items():
        if tally.ended and not (tally.rows or tally.passed_over):
            warn(f"{file} is empty")
        if not (tally.rows or tally.passed_over) or (tally.format == MESSAGES and not (always or tally.repairs)):
            continue
        counts = f"{tally.rows - tally.bad:,} {noun} read, {tally.bad:,} dropped, {tally.repairs.total():,} repairs"
        warn(f"{file} ({tally.format}): {counts}")
        for what, count in tally.repairs.most_common(LISTED_BAD_LINES):
            warn(f"  {what}: {count:,}, first on line {tally.first_repaired[what]}")
        for why, count in tally.passed_over.items():
            warn(f"  passed over, {why}: {count:,}")
        if tally.unfound_fields:
            warn(f"  no row has a value for {', '.join(tally.unfound_fields)[:500]}; check the paths in the dialect")
        if tally.unread_columns:
            warn(f"  columns not read (see --map): {', '.join(tally.unread_columns)[:500]}")
        if tally.guessed_shop:
            warn(f"  the shop is {tally.guessed_shop}, after the file's name; give SHOP=PATH to name it yourself")


def show_reasons(reasons: Iterable["Reason"], indent: int = 2) -> None:
    for reason in reasons:
        say(f"{' ' * indent}- {reason.text}")


def show_decision(decision: "Decision", product: str) -> None:
    price = f", {decision.price:.2f} {decision.currency or ''}".rstrip() if decision.price else ""
    say(f"{decision.outcome.upper():<8} {product:<10} {decision.shop}: {decision.title}{price}")
    show_reasons(decision.reasons or (), indent=20)
    for warning in decision.warnings:
        say(f"{' ' * 20}! {warning}")
