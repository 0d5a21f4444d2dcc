"""A taxonomy as Google publishes it: a path on each line, with or without ids, or a table with a column a level."""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

from offermatch.services.categories.taxonomy import Levels, Taxonomy, levels_of, uses_slashes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.taxonomy import LEVEL
from offermatch.services.feeds.opening import UNDECODED, Content, opened

MOST_LINES = 100_000
LONGEST_LINE = 2_000
_WITH_ID = re.compile(r"(\d+) [-–] (.+)")
_NUMBER = re.compile(r"\d+(\.\d+)?([eE]\+\d\d?)?")  # as a spreadsheet may write an id
_REMEDY = "Write one category on each line, as in `Home > Kitchen > Kettles` or `751 - Home > Kitchen > Kettles`."


def read_taxonomy(path: Path) -> Taxonomy:
    with opened(path) as content:
        rows = list(islice(_rows(content), MOST_LINES + 1))
    if len(rows) > MOST_LINES:
        raise OffermatchError(f"{path} has more than {MOST_LINES:,} lines", "Give a smaller taxonomy.")
    rows = [cells for row in rows if (cells := [*filter(None, map(str.strip, row))]) and not cells[0].startswith("#")]
    if sum(any(map(_NUMBER.fullmatch, cells[1:])) for cells in rows) >= max(len(rows) / 2, 1):
        raise OffermatchError(
            f"{path} has a column of numbers after its first, such as parents' ids, which would be read as names",
            "Put the ids first, and after them only the whole path, or a column for each level.",
        )
    named = list(map(_named, rows))
    if sum(bool(own) for own, _ in named) > len(named) / 2:
        named = list(dropwhile(lambda each: not each[0], named))  # titles and headers
    slashes = uses_slashes([text for _, text in named])
    paths: list[Levels] = [levels_of(text, slashes) for _, text in named]
    ids = {own: LEVEL.join(levels) for (own, _), levels in zip(named, paths, strict=True) if own}
    if len((taxonomy := Taxonomy(paths, ids)).paths) < 3:
        raise OffermatchError(f"{path} holds fewer than two categories", _REMEDY)
    return taxonomy


def _rows(content: Content) -> Iterator[list[str]]:
    if content.workbook:
        from offermatch.services.feeds.workbooks import sheets

        for _, rows in islice(sheets(content.workbook, content.path), 1):
            yield from (cells for _, cells, _ in rows)
        return
    if content.head.lstrip().startswith(("{", "[", "<")) or "\0" in content.head:
        raise OffermatchError(f"{content.path} is not a list of categories", _REMEDY)
    delimiter = _delimiter(content.head)
    for number, line in content.lines(LONGEST_LINE):
        if len(line) > LONGEST_LINE:
            raise OffermatchError(f"{content.path}, line {number}: it has over {LONGEST_LINE:,} characters", _REMEDY)
        if UNDECODED.search(line):
            raise OffermatchError(f"{content.path}, line {number}: it is not UTF-8", "Save it in UTF-8.")
        yield next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True), [])


def _delimiter(head: str) -> str:
    """A table has one in most rows. Names have commas too, but with a space after them."""
    lines = [line for line in head.split("\n") if line.strip() and not line.startswith("#")]
    marks = {"\t": "\t", ";": ";", ",": r",(?! )|^\W*\d+\W*,"}
    found = (
        each for each, mark in marks.items() if sum(bool(re.search(mark, line)) for line in lines) > len(lines) / 2
    )
    return next(found, "\t")


def _named(cells: list[str]) -> tuple[str, str]:
    """A row's id, if it has one, and its path."""
    if len(cells) > 1 and _NUMBER.fullmatch(cells[0]):
        return cells[0] if cells[0].isdigit() else f"{float(cells[0]):.0f}", LEVEL.join(cells[1:])
    text = " ".join(LEVEL.join(cells).split())
    return (found[1], found[2]) if (found := _WITH_ID.fullmatch(text)) else ("", text)
