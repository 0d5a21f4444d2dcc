"""What readers take and give: a user's hints, rows, and the count of what became of them."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from msgspec import Struct

from offermatch.schemas.events import DeadLetterCause
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.dialects.definition import Dialect

LARGEST_ROW = 8 * 1024 * 1024  # characters, markup included
TOO_LARGE = f"it is longer than {LARGEST_ROW:,} characters"
ENCODING_REMEDY = "Save it as UTF-8, or give its encoding, as in --encoding windows-1252."
NOT_TEXT = f"it has bytes that are not UTF-8. {ENCODING_REMEDY}"
_RUN = 32


@dataclass(frozen=True)
class Hints:
    """What a file cannot say for itself."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a field, and the column that holds it
    currency: str | None = None
    encoding: str | None = None
    shared: bool = False  # given for several feeds at once, so this one may lack the columns
    needs_ids: bool = False  # none is made up for a row that has none
    ignored: tuple[str, ...] = ()  # columns that do not bear on the price, whatever their names suggest
    dialects: tuple[Dialect, ...] = ()  # the user's own, best last


class NotUnderstood(OffermatchError):
    """A feed is whole, but reading it takes a word from the user."""

    def __init__(self, cause: str, remedy: str, proposal: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.proposal = proposal  # a dialect file to start from


class Number(str):
    """A cell that its file marks as a number, so that a point in it is a decimal point."""


class Row(Struct, gc=False):
    line: int
    cells: dict[str, Any]
    repair: str | None = None  # what had to be mended to read it
    original: bytes | None = None  # the same as a message, where the file has one

    def refused(self, detail: str, cause: DeadLetterCause = "bad_value") -> "BadRow":
        # Wrapped, so that it is no offer wherever it is sent.
        return BadRow(self.line, json.dumps({"row": self.cells}, default=str), cause, detail)


class BadRow(Struct, gc=False):
    line: int
    original: str
    cause: DeadLetterCause | None
    detail: str
    cut_off: bool = False


Rows = Iterator[Row | BadRow]
Item = TypeVar("Item")


def in_runs(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made a few dozen at a time. A step that runs many times in a row stays in the CPU's caches."""
    while True:
        run: list[Item] = []
        try:
            run.extend(islice(items, _RUN))
        finally:
            yield from run  # also those before an error
        if len(run) < _RUN:
            return


@dataclass
class Tally:
    """Of one feed. It fills as the feed is read."""

    format: str = ""
    guessed_shop: str | None = None
    unread_columns: list[str] = field(default_factory=list)
    unfound_fields: list[str] = field(default_factory=list)  # of a user's dialect, which no row had
    rows: int = 0  # that became messages, bad ones included
    bad: int = 0
    passed_over: Counter[str] = field(default_factory=Counter)  # rows that are no offer, by reason
    repairs: Counter[str] = field(default_factory=Counter)
    first_repaired: dict[str, int] = field(default_factory=dict)  # the line of each kind of repair
    ended: bool = False  # it was read to its end, and nothing shows it to be cut off

    @property
    def whole(self) -> bool:
        """Whether an offer that it lacks is really gone. Only `updates` and `FileSource.account` count `bad`."""
        return self.ended and self.rows > 0 and not self.bad

    def repaired(self, line: int, what: str) -> None:
        self.repairs[what] += 1
        self.first_repaired.setdefault(what, line)
