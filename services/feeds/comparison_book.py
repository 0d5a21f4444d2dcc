"""A price comparison as a workbook. Whatever a shop wrote is a text cell."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer, offer_key
from offermatch.services.feeds.answers import DOUBTFUL, PAIR, PRICES, SAME, pair_cell
from offermatch.services.feeds.edited_files import replace_keeping_edits
from offermatch.services.feeds.workbooks import MOST_ROWS

UNMATCHED = "Unmatched"
SHOWN_OPTIONS = 4
MOST_LINKS = 65_530  # on a sheet; Excel calls a file with more damaged
_LINK = re.compile(r'https?://[^\s/?#"<>\\]+(?:[/?#][^\s"<>\\]*)?', re.I)
_LONGEST_LINK = 2_000
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_MONEY, _HEADER, _LINKED = "#,##0.00", Font(bold=True), Font(color="0563C1", underline="single")


class Comparison(NamedTuple):
    mine: Offer
    theirs: Offer
    confidence: float
    difference: float | None  # their price less mine, in my currency
    note: str


class _Column(NamedTuple):
    name: str
    width: int = 12
    number_format: str | None = None
    links: bool = False


_MINE = [_Column("My id", 18), _Column("My item", 45), _Column("My price", 12, _MONEY), _Column("My currency")]
_MY_LINK = _Column("My link", 30, links=True)
_PAIRS = [
    _Column(SAME, 9),
    *_MINE,
    _Column("Rival", 14),
    _Column("Their item", 45),
    _Column("Their price", 12, _MONEY),
    _Column("Their currency", 14),
    _Column("Difference", 12, f"+{_MONEY};-{_MONEY};0.00"),
    _Column("Difference %", 13, "+0.0%;-0.0%;0.0%"),
    _Column("Confidence", 12, "0%"),
    _Column("Their availability", 16),
    _Column("Their link", 30, links=True),
    _MY_LINK,
    _Column("Note", 30),
    _Column("Their id", 18),
    _Column(PAIR),
]


def write_comparison(
    path: Path, matched: Sequence[Comparison], doubtful: Sequence[Comparison], unmatched: Sequence[Offer]
) -> Path | None:
    """Returns where the workbook before it is kept, if someone had edited that."""
    if max(map(len, (matched, doubtful, unmatched))) >= MOST_ROWS:
        cause = f"The offers are matched, but the comparison has more than the {MOST_ROWS:,} rows of a sheet"
        raise OffermatchError(cause, "Use assignments.jsonl, or compare fewer shops.")
    book = Workbook(write_only=True)
    _add_sheet(book, PRICES, _PAIRS, map(_pair_row, matched))
    _add_sheet(book, DOUBTFUL, _PAIRS, map(_pair_row, doubtful))
    _add_sheet(book, UNMATCHED, [*_MINE, _MY_LINK], ([*_my_cells(offer), offer.url] for offer in unmatched))
    return replace_keeping_edits(path, book.save)


def as_shown(offer: Offer) -> Offer:
    """Without the large fields that no sheet has, since every row is held until the book is written."""
    return replace(
        offer, description=None, image_urls=(), attributes=dict(islice(offer.attributes.items(), SHOWN_OPTIONS))
    )


def _item(offer: Offer) -> str:
    """Variants often share a title."""
    options = "; ".join(f"{name}: {value}" for name, value in islice(offer.attributes.items(), SHOWN_OPTIONS))
    return f"{offer.title} ({options})" if options else offer.title


def _my_cells(offer: Offer) -> list[object]:
    return [offer.offer_id, _item(offer), offer.price, offer.currency]


def _pair_row(pair: Comparison) -> list[object]:
    mine, theirs, confidence, difference, note = pair
    share = difference / mine.price if difference is not None and mine.price else None
    return [
        *(None, *_my_cells(mine)),
        *(theirs.shop, _item(theirs), theirs.price, theirs.currency),
        *(difference, share, confidence),
        *(theirs.availability, theirs.url, mine.url, note, theirs.offer_id),
        pair_cell(*(offer_key(each.shop, each.offer_id) for each in (mine, theirs))),
    ]


def _add_sheet(book: Workbook, title: str, columns: Sequence[_Column], rows: Iterable[Sequence[object]]) -> None:
    sheet: Any = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    header = [_cell(sheet, column.name, column) for column in columns]
    for number, (column, cell) in enumerate(zip(columns, header, strict=True), start=1):
        sheet.column_dimensions[get_column_letter(number)].width, cell.font = column.width, _HEADER
    sheet.append(header)
    links, last = 0, 1
    for row in rows:
        cells = [_cell(sheet, value, column) for value, column in zip(row, columns, strict=True)]
        for cell, column in zip(cells, columns, strict=True):
            if column.links and cell and links < MOST_LINKS and _is_web_address(cell.value):
                cell.hyperlink, cell.font, links = cell.value, _LINKED, links + 1
        sheet.append(cells)
        last += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{last}"
    if columns[0].name == SAME and last > 1:
        sheet.data_validations.append(DataValidation("list", '"yes,no"', allow_blank=True, sqref=f"A2:A{last}"))


def _cell(sheet: Any, value: object, column: _Column) -> Any:
    if value is None or value == "":
        return None
    cell: Any = WriteOnlyCell(sheet)
    cell.value = _NOT_XML.sub(" ", value) if isinstance(value, str) else value
    if isinstance(value, str):
        cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
        if value.lstrip().startswith(("=", "+", "-", "@")):
            cell.quotePrefix = True  # and so would a spreadsheet, once the cell is edited
    elif column.number_format:
        cell.number_format = column.number_format
    return cell


def _is_web_address(text: str) -> bool:
    return len(text) <= _LONGEST_LINK and bool(_LINK.fullmatch(text))
