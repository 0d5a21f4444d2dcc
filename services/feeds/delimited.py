"""Delimited text as records. A stray quote costs one row, not all that follow it."""

import csv
from collections import deque
from collections.abc import Iterator

from offermatch.services.feeds.rows import LARGEST_ROW, TOO_LARGE, BadRow

DELIMITERS = ",;\t|~"
Record = tuple[int, list[str], str | None]  # its first line, its cells, and what was repaired

csv.field_size_limit(LARGEST_ROW)


def records(lines: Iterator[tuple[int, str]], delimiter: str, width: int) -> Iterator[Record | BadRow]:
    again: deque[tuple[int, str]] = deque()  # lines that a broken record had swallowed
    ragged = False
    while first := again.popleft() if again else next(lines, None):
        number, line = first
        taken, repair, swallowed = [first], None, bool(again)
        # Of swallowed lines only the last may run on, so that none is read more than twice.
        cells = _parse(taken, iter(()) if again else lines, delimiter) if '"' in line else line.split(delimiter)
        if delimiter == "\t" and len(taken) > 1 and all(text.count("\t") == width - 1 for _, text in taken):
            cells = None  # Google's TSV has no quoting, and these are whole rows between two inch marks
        if cells is None:
            again.extend(taken[1:])
            cells, repair = list(map(_unquoted, line.split(delimiter))), "a stray quote was kept as text"
        cells = [cell.strip() for cell in cells]
        short, last = len(cells) < width and any(cells), not taken[-1][1].endswith("\n") and not again
        if len(line) > LARGEST_ROW:
            yield BadRow(number, line, "too_large", TOO_LARGE)
        elif last and ((short and not ragged) or (repair and line.count('"') % 2 and cells[-1].startswith('"'))):
            yield BadRow(number, line, "bad_value", "the file ends in the middle of this row", cut_off=True)
        elif repair and len(cells) != width:
            yield BadRow(number, line, "bad_value", "a quote in it is not closed, or not doubled", cut_off=last)
        elif any(cells[width:]) or (short and swallowed):
            detail = f"it has {len(cells)} cells, and the header {width}"
            yield BadRow(number, "".join(text for _, text in taken), "bad_value", detail)
        else:
            ragged |= short
            yield number, cells, repair


def _parse(taken: list[tuple[int, str]], lines: Iterator[tuple[int, str]], delimiter: str) -> list[str] | None:
    """The record that starts with the one line in `taken`, which gets the lines that it runs on to."""

    def supply() -> Iterator[str]:
        size = 0
        yield taken[0][1]
        while size <= LARGEST_ROW and (line := next(lines, None)):
            taken.append(line)
            size += len(line[1])
            yield line[1]

    try:
        return next(csv.reader(supply(), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1] if cell.count('"') == 2 and cell[0] == cell[-1] == '"' else cell
