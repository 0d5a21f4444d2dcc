"""One feed file, in any format, as messages."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import orjson

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.finishing import finished
from offermatch.services.feeds.formats.json_lines import byte_lines
from offermatch.services.feeds.formats.recognising import JSON_LINES, MESSAGES, feed_rows
from offermatch.services.feeds.hints import hints_for
from offermatch.services.feeds.opening import Content, opened
from offermatch.services.feeds.rows import NOT_TEXT, BadRow, Hints, NotUnderstood, Tally, in_runs
from offermatch.services.feeds.settling import with_settled_prices


@dataclass(frozen=True)
class Feed:
    path: Path
    shop: str | None = None
    hints: Hints = field(default_factory=Hints)
    may_break_off: bool = False  # the user takes what comes before a cut

    @classmethod
    def parse(cls, argument: str) -> Self:
        """`PATH` or `SHOP=PATH`. A file whose own name holds `=` is taken as a path."""
        shop, equals, path = argument.partition("=")
        return cls.at(Path(path), shop) if shop and equals and not Path(argument).exists() else cls.at(Path(argument))

    @classmethod
    def at(cls, path: Path, shop: str | None = None) -> Self:
        if not path.exists() or path.is_dir():
            raise OffermatchError(f"There is no file at {path}", "Check the path.")
        return cls(path, shop)

    @classmethod
    def parse_all(
        cls,
        arguments: Sequence[str],
        columns: Sequence[str] | None = None,
        currency: Sequence[str] | None = None,
        encoding: Sequence[str] | None = None,
        dialects: Sequence[str] | None = None,
    ) -> list[Self]:
        """With the values of `--map`, `--currency`, `--encoding` and `--dialect`."""
        feeds = list(map(cls.parse, arguments))
        shops = [feed.default_shop for feed in feeds]
        hints = hints_for(shops, columns or (), currency or (), encoding or (), dialects or ())
        return [replace(feed, hints=each) for feed, each in zip(feeds, hints, strict=True)]

    @property
    def name(self) -> str:
        return str(self.path).encode(errors="replace").decode()

    @property
    def default_shop(self) -> str:
        """For a format that names none: the file's name without its endings, as in `volt.cz.xml.gz`."""
        name = Path(self.name)
        return self.shop or (Path(name.stem) if name.suffix.lower() in (".gz", ".bz2", ".zip") else name).stem

    def open(self) -> AbstractContextManager[Content]:
        return opened(self.path, self.hints.encoding)

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """The file as it is, for JSON lines that are no offers."""
        with opened(self.path) as content:
            yield from byte_lines(content)

    def read(self, tally: Tally) -> Iterator[tuple[int, bytes] | BadRow]:
        """Each offer's line and message. A file that is cut off raises OffermatchError after its last whole one."""
        try:
            yield from self._read(tally)
        except OffermatchError as error:
            if isinstance(error, NotUnderstood) or not (self.may_break_off and tally.rows):
                raise

    def _read(self, tally: Tally) -> Iterator[tuple[int, bytes] | BadRow]:
        cut_off = None
        with self.open() as content:
            rows = with_settled_prices(feed_rows(content, self.hints, tally), self.hints.currency, tally)
            if tally.format != MESSAGES:
                shop = None if self.shop else self.default_shop
                versioned = tally.format.endswith(JSON_LINES)
                rows = in_runs(finished(in_runs(rows), shop, tally, versioned, self.hints.needs_ids))
            for row in rows:
                tally.rows += 1
                if isinstance(row, BadRow):
                    cut_off = row if row.cut_off else cut_off
                    yield row
                    continue
                try:
                    yield row.line, row.original or orjson.dumps(row.cells, default=str)
                except orjson.JSONEncodeError:
                    yield row.refused(NOT_TEXT, "not_utf8")
        if cut_off:
            cause = f"{self.path} is cut off at line {cut_off.line}, and only what came before was read"
            raise OffermatchError(cause, "Get a complete copy of the file, and run the command again.")
        tally.ended = True
