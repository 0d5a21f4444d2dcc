"""CSV, TSV, workbooks and Parquet as named rows, however they were saved."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from anyascii import anyascii

from offermatch.services.feeds.delimited import DELIMITERS, Record, records
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import LARGEST_ROW, BadRow, Row, Rows

HEADER_WITHIN = 50
MOST_COLUMNS = 2_000
_LONGEST_HEADER = 5  # lines: a spreadsheet's cell may hold line breaks
_DECORATION = re.compile(r"^g:|[^a-z0-9]")

Fit = Callable[[list[str]], float]


@dataclass
class Table:
    kind: str
    header: dict[str, str]  # each plain name, and how the file spells it
    rows: Rows  # by plain name. A short row lacks its last names


@lru_cache(maxsize=4_096)
def plain_name(spelling: str) -> str:
    """`Offer ID`, `offer_id` and `offerId` are one name."""
    return _DECORATION.sub("", anyascii(spelling[:200]).strip().lower())


def find_table(content: Content, fit: Fit) -> Table | None:
    """The table under the early row whose plain names fit best. A fit of 0 means that the row is no header.

    In a workbook it is on the first sheet that has one.
    """
    if content.frame:
        return _table("frame", *content.frame) if _best([content.frame[0]], fit) is not None else None
    if content.parquet:
        from offermatch.services.feeds.parquet import parquet_records

        names, batches = parquet_records(content.parquet, content.path)
        return _table("Parquet", names, batches) if _best([names], fit) is not None else None
    if content.workbook:
        from offermatch.services.feeds.workbooks import kind_of, sheets

        kind = kind_of(content.workbook)
        tables = (table_on_sheet(kind, *each, fit) for each in sheets(content.workbook, content.path))
        return next(filter(None, tables), None)
    lines = content.head.split("\n")
    starts = islice((at for at, line in enumerate(lines) if line.strip(DELIMITERS + ' "')), HEADER_WITHIN)
    choices = [(at, each, *_header_at(lines, at, each)) for at in starts for each in DELIMITERS]
    if (best := _best([cells for *_, cells in choices], fit)) is None:
        return None
    at, delimiter, length, header = choices[best]
    body = islice(content.lines(LARGEST_ROW), at + length, None)
    return _table("TSV" if delimiter == "\t" else "CSV", header, records(body, delimiter, len(header)))


def table_on_sheet(kind: str, title: str, rows: Iterator[Record], fit: Fit) -> Table | None:
    early = list(islice(rows, HEADER_WITHIN))
    if (at := _best([cells for _, cells, _ in early], fit)) is None:
        return None
    names, below = early[at][1], chain(early[at + 1 :], rows)
    padded = ((line, cells + [""] * (min(len(names), MOST_COLUMNS) - len(cells)), None) for line, cells, _ in below)
    return _table(f"{kind}, sheet {title}", names, padded)


def _header_at(lines: list[str], at: int, delimiter: str) -> tuple[int, list[str]]:
    reader = csv.reader(lines[at : at + _LONGEST_HEADER], delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    return reader.line_num, cells


def _best(headers: list[list[str]], fit: Fit) -> int | None:
    # Of two that fit alike, the wider: a title above the header may be a column's name too.
    fits = [(fit(list(map(plain_name, cells[:MOST_COLUMNS]))), sum(map(bool, cells)) > 1) for cells in headers]
    return fits.index(max(fits)) if fits and max(fits)[0] else None


def _table(kind: str, header: list[str], body: Iterable[Record | BadRow]) -> Table:
    header = [cell.strip() for cell in header]
    places: dict[str, int] = {}
    for at, spelling in enumerate(header[:MOST_COLUMNS]):
        places.setdefault(plain_name(spelling), at)
    places.pop("", None)

    def rows() -> Iterator[Row | BadRow]:
        for record in body:
            if isinstance(record, BadRow):
                yield record
            elif any(cells := record[1]) and cells != header:
                yield Row(record[0], {name: cells[at] for name, at in places.items() if at < len(cells)}, record[2])

    return Table(kind, {name: header[at] for name, at in places.items()}, rows())
