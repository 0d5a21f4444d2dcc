"""Verdicts in a file: JSON lines, or the answers that a person typed into a price comparison."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from offermatch.schemas.events import to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key, split_key
from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.formats.json_lines import byte_lines
from offermatch.services.feeds.opening import Content, opened
from offermatch.services.feeds.rows import BadRow
from offermatch.services.feeds.tables import Table, find_table, plain_name, table_on_sheet

SAME, SAME_AS, PAIR = "Same?", "Same as", "Pair"  # columns
UNDO = "undo"
_TAG = "pair"
_WORDS: dict[str, bool | None] = {**ANSWERS, "y": True, "n": False, "same": True, "different": False, UNDO: None}
_STANDING = {None: [], True: ["yes"], False: ["no"]}


class Answer(NamedTuple):
    line: int
    left: str
    right: str  # a key or, as a person may add a match, the offer's link
    same: bool | None
    revises: bool = False  # the row showed another answer, which is retracted first

    @property
    def by_link(self) -> bool:
        return self.right.lower().startswith(("http://", "https://"))


def pair_cell(left: str, right: str = "", standing: bool | None = None) -> str:
    """Offer keys as text that no spreadsheet takes for a number, a date or an escape, and none trims."""
    return ":".join([_TAG, *(quote(key).replace("_", "%5F") for key in (left, right)), *_STANDING[standing]])


def answers_in(path: Path) -> list[Answer] | None:
    """None for JSON lines, and for a pipe, which can be read only once."""
    if not path.is_file():
        return None
    with opened(path) as content:
        return _answers(content)


def verdict_lines(path: Path, answers: list[Answer] | None = None) -> Iterator[tuple[int, bytes]]:
    """The file is not read if its answers are given."""
    if answers is None:
        with opened(path) as content:
            if (answers := _answers(content)) is None:
                yield from byte_lines(content)
    reviewer = path.name.encode(errors="replace")[:200].decode(errors="ignore")
    for answer in answers or ():
        if answer.by_link:
            cause = f"{path}, row {answer.line}: only `match` can find an offer by its link"
            raise OffermatchError(cause, f"Write SHOP/ID under {SAME_AS}.")
        left, right = (OfferReference(*split_key(key)) for key in (answer.left, answer.right))
        for same in (None, answer.same) if answer.revises and answer.same is not None else (answer.same,):
            yield answer.line, to_json(Verdict(left, right, same, reviewer))


def _fits(names: list[str]) -> bool:
    return plain_name(PAIR) in names and (plain_name(SAME) in names or plain_name(SAME_AS) in names)


def _answers(content: Content) -> list[Answer] | None:
    if content.head.lstrip().startswith("{"):
        return None
    if not content.workbook:
        return _agreeing(_filled_in(table, content.path)) if (table := find_table(content, _fits)) else None
    from offermatch.services.feeds.whole_workbooks import whole_sheets
    from offermatch.services.feeds.workbooks import kind_of

    kind = kind_of(content.workbook)
    sheets = whole_sheets(content.workbook, content.path, kind, columns=(SAME, SAME_AS, PAIR))
    if not (tables := [table for title, rows in sheets if (table := table_on_sheet(kind, title, rows, _fits))]):
        cause = f"{content.path} has no sheet with the columns {SAME} and {PAIR}"
        raise OffermatchError(cause, "Give the workbook that --reference wrote, with its headers as they were.")
    return _agreeing(answer for table in tables for answer in _filled_in(table, content.path))


def _agreeing(answers: Iterable[tuple[str, Answer]]) -> list[Answer]:
    """A pair can be on two sheets. Retractions come first, so that new answers contradict none that is going."""
    found: dict[frozenset[str], tuple[str, Answer]] = {}
    for where, answer in answers:
        other, first = found.setdefault(frozenset((answer.left, answer.right)), (where, answer))
        if first.same != answer.same:
            raise OffermatchError(f"{where} and {other} give one pair two answers", "Clear one of them.")
    return sorted((answer for _, answer in found.values()), key=lambda each: not each.revises)


def _filled_in(table: Table, path: Path) -> Iterator[tuple[str, Answer]]:
    for row in table.rows:
        where = f"{path} ({table.kind}), row {row.line}"
        if isinstance(row, BadRow):
            raise OffermatchError(f"{where}: {row.detail}", "Fix that row, and run the command again.")
        text, added, pair = (row.cells.get(plain_name(name), "").strip() for name in (SAME, SAME_AS, PAIR))
        # A row that a person added, such as a total, has neither a pair nor an answer.
        if not ((pair and (text or added)) or text.lower() in _WORDS):
            continue
        tag, *parts = pair.split(":")
        if tag.lower() != _TAG or len(parts) < 2 or parts[2:] not in _STANDING.values():
            raise OffermatchError(f"{where}: its {PAIR} cell was changed", "Put it back, or clear the answer.")
        left, right = map(unquote, parts[:2])
        if text and text.lower() not in _WORDS:
            raise OffermatchError(f"{where}: the answer is {text[:50]!r}", "Write yes or no, or leave it empty.")
        if added:
            yield where, _added(Answer(row.line, left, added, True), where)
        # A "yes" beside an added match is about that match, and not about the offer that the row shows.
        if text and right and not (added and _WORDS[text.lower()]):
            same = _WORDS[text.lower()]
            yield where, Answer(row.line, left, right, same, bool(parts[2:]) and _STANDING[same] != parts[2:])
        elif text and not added and _WORDS[text.lower()]:
            raise OffermatchError(f"{where} shows no offer to answer about", f"Name one under {SAME_AS}.")


def _added(answer: Answer, where: str) -> Answer:
    if answer.by_link:
        return answer
    shop, _, offer_id = (part.strip() for part in answer.right.partition("/"))
    if not (shop and offer_id):
        cause = f"{where}: {answer.right[:50]!r} under {SAME_AS} names no offer"
        raise OffermatchError(cause, "Paste the rival's link, or write SHOP/ID.")
    return answer._replace(right=offer_key(shop, offer_id))
