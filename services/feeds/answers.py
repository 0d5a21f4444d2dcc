"""Verdicts in a file: JSON lines, or the answers that a person typed into a price comparison."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from offermatch.schemas.events import to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import split_key
from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.formats.json_lines import byte_lines
from offermatch.services.feeds.opening import Content, opened
from offermatch.services.feeds.rows import BadRow
from offermatch.services.feeds.tables import Table, find_table, plain_name

PRICES, DOUBTFUL = "Prices", "Doubtful pairs"  # sheets
SAME, PAIR = "Same?", "Pair"  # columns
_TAG = "pair"
_ANSWERS = ANSWERS | {"y": True, "n": False, "same": True, "different": False}


class Answer(NamedTuple):
    line: int
    left: str
    right: str
    same: bool


def pair_cell(left: str, right: str) -> str:
    """Two offer keys as text that no spreadsheet takes for a number, a date or an escape, and none trims."""
    return ":".join([_TAG, *(quote(key).replace("_", "%5F") for key in (left, right))])


def answers_in(path: Path) -> list[Answer]:
    """None for JSON lines, or for a pipe, which can be read only once."""
    if not path.is_file():
        return []
    with opened(path) as content:
        return _answers(content) or []


def verdict_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with opened(path) as content:
        if (answers := _answers(content)) is None:
            yield from byte_lines(content)
        reviewer = path.name.encode(errors="replace")[:200].decode(errors="ignore")
        for line, *keys, same in answers or ():
            left, right = (OfferReference(*split_key(key)) for key in keys)
            yield line, to_json(Verdict(left, right, same, reviewer))


def _answers(content: Content) -> list[Answer] | None:
    if content.head.lstrip().startswith("{"):
        return None
    fits = {plain_name(SAME), plain_name(PAIR)}.issubset
    sheets: list[str | None] = [None]
    if content.workbook:
        from offermatch.services.feeds.workbooks import sheets as visible_sheets

        sheets = [title for title, _ in visible_sheets(content.workbook, content.path)]
    tables = [table for sheet in sheets if (table := find_table(content, fits, sheet))]
    if content.workbook and not tables:
        cause = f"{content.path} has no sheet with the columns {SAME} and {PAIR}"
        raise OffermatchError(cause, "Give the workbook that --reference wrote, with its headers as they were.")
    return [answer for table in tables for answer in _filled_in(table, content.path)] if tables else None


def _filled_in(table: Table, path: Path) -> Iterator[Answer]:
    for row in table.rows:
        where = f"{path} ({table.kind}), row {row.line}"
        if isinstance(row, BadRow):
            raise OffermatchError(f"{where}: {row.detail}", "Mend that row.")
        text, pair = (row.cells.get(plain_name(name), "").strip() for name in (SAME, PAIR))
        # A row that a person added, such as a total, has neither a pair nor an answer.
        if text and (pair or text.lower() in _ANSWERS):
            tag, *keys = pair.split(":")
            if tag.lower() != _TAG or len(keys) != 2:
                raise OffermatchError(f"{where}: its {PAIR} cell was changed", "Put it back, or clear the answer.")
            if (same := _ANSWERS.get(text.lower())) is None:
                raise OffermatchError(f"{where}: the answer is {text[:50]!r}", "Write yes or no, or leave it empty.")
            yield Answer(row.line, unquote(keys[0]), unquote(keys[1]), same)
