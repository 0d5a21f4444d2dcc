"""The convert command."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.feeds.files import Tallies


def convert(
    feeds: options.Feeds,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
) -> None:
    """Print a shop's feed as offers, one JSON line each. Use it to see how a file is read."""
    from offermatch.services.feeds.converting import as_message
    from offermatch.services.feeds.files import Feed, Tallies, located_updates
    from offermatch.services.feeds.rows import NotUnderstood

    parsed = Feed.parse_all(feeds, columns, currency, encoding, dialect)
    tallies, warned = Tallies(), display.BadLines()

    def converted() -> Iterator[bytes]:
        for origin, update in located_updates(parsed, display.BadLines(), tallies):
            for warning in update.warnings:
                warned.report(origin, warning)
                tallies[origin.file or ""].repaired(origin.line or 0, warning.partition(":")[0])
            yield as_message(update)

    try:
        print_offers(converted(), tallies, always_summarise=True)
    except NotUnderstood as error:
        if error.proposal:
            advice = "# A dialect for this file. Check it, save it as shop.toml, and add --dialect shop.toml."
            print(advice, error.proposal, "", sep="\n", file=sys.stderr)
        raise


def print_offers(lines: Iterable[bytes], tallies: "Tallies", always_summarise: bool = False) -> None:
    """Then what became of the feeds that they come from, also after an error."""
    count = 0
    try:
        with display.progress() as show:
            for count, line in enumerate(lines, 1):
                sys.stdout.buffer.write(line + b"\n")
                if count % 10_000 == 0:
                    show(f"{count:,} offers")
    finally:
        sys.stdout.flush()
        display.show_tallies(tallies, always_summarise)
    if not count:
        refuse_empty(tallies)


def refuse_empty(tallies: "Tallies") -> None:
    """For feeds that gave no offer. A blank file may be a quiet day's messages, and is only reported."""
    from offermatch.services.feeds.formats.recognising import FORMATS, MESSAGES

    for tally in tallies.values():
        if tally.bad or tally.format != MESSAGES:
            remedy = FORMATS if tally.format == MESSAGES else f"It was read as {tally.format}: check its rows."
            raise OffermatchError("No line was an offer", remedy)
