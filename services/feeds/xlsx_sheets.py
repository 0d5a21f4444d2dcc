"""One sheet's XML, a row at a time. Text is always a text cell, never a formula."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from offermatch.services.feeds.xlsx_styles import BOLD, LINK, MAIN, MARKED, Colour, Style, Styles

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
MOST_LINKS = 65_530  # on a sheet; Excel calls a file with more damaged
LONGEST_TEXT = 32_767  # likewise
_LINK = re.compile(r'https?://[^\s/?#"<>\\]+(?:[/?#][^\s"<>\\]*)?', re.I)
_LONGEST_LINK = 2_000
_NOT_XML = "\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff"
_UNSAFE = re.compile(f"[&<>{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}_)")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "_": "_x005F_"}
_UNLINKABLE = re.compile(f"[{_NOT_XML}]")
_LINE, _TALLEST = 15, 405  # points
_FORMULA = ("=", "+", "-", "@")


class Column(NamedTuple):
    name: str
    width: int = 12
    number_format: str = "General"
    wrapped: bool = False
    links: bool = False
    choices: str = ""  # with commas between


class Coloured(NamedTuple):
    value: object
    colour: Colour | None


class Sheet(NamedTuple):
    """A cell is None, a number, text, `Coloured`, or a list of pieces of text, each with whether it is marked."""

    title: str
    columns: Sequence[Column]  # at most 26
    rows: Iterable[Sequence[object]]
    frozen: int = 0  # columns


class SheetWriter:
    def __init__(self, sheet: Sheet, styles: Styles) -> None:
        self._sheet, self._styles = sheet, styles
        self._letters = [chr(ord("A") + at) for at in range(len(sheet.columns))]
        self._own = [Style(each.number_format, each.wrapped) for each in sheet.columns]
        self._numbers = [styles[each] for each in self._own]
        self._wrapped = [(at, each.width) for at, each in enumerate(sheet.columns) if each.wrapped]
        self.filtered = ""  # the range of its cells, once they are written
        self.links: list[tuple[str, str]] = []  # each cell and its address

    def xml(self) -> Iterator[str]:
        columns, frozen, last = self._sheet.columns, self._sheet.frozen, 1
        pane = f'xSplit="{frozen}" activePane="bottomRight"' if frozen else 'activePane="bottomLeft"'
        yield f'<worksheet {MAIN} xmlns:r="{RELATIONS}"><sheetViews><sheetView workbookViewId="0">'
        yield f'<pane {pane} ySplit="1" topLeftCell="{self._letters[frozen]}2" state="frozen"/>'
        yield "</sheetView></sheetViews><cols>"
        for at, (column, style) in enumerate(zip(columns, self._numbers, strict=True), 1):
            yield f'<col min="{at}" max="{at}" width="{column.width}" style="{style}" customWidth="1"/>'
        yield '</cols><sheetData><row r="1" ht="46" customHeight="1">'
        header = Style(wrapped=True, font=BOLD, colour="grey")
        for letter, column in zip(self._letters, columns, strict=True):
            yield self._cell(f"{letter}1", column.name, header._replace(right="0" in column.number_format))
        yield "</row>"
        for last, row in enumerate(self._sheet.rows, 2):
            yield self._row(str(last), row)
        self.filtered = f"$A$1:${self._letters[-1]}${last}"
        yield f'</sheetData><autoFilter ref="{self.filtered.replace("$", "")}"/>'
        for letter, column in zip(self._letters, columns, strict=True):
            if column.choices and last > 1:  # a sheet has one such column
                yield f'<dataValidations><dataValidation type="list" allowBlank="1" sqref="{letter}2:{letter}{last}">'
                yield f'<formula1>"{column.choices}"</formula1></dataValidation></dataValidations>'
        if self.links:
            yield "<hyperlinks>"
            yield from (f'<hyperlink ref="{place}" r:id="rId{at}"/>' for at, (place, _) in enumerate(self.links, 1))
            yield "</hyperlinks>"
        yield "</worksheet>"

    def _row(self, number: str, row: Sequence[Any]) -> str:
        # LibreOffice does not fit a row to its text by itself.
        lines = max((_lines(row[at], width) for at, width in self._wrapped), default=1)
        height = f' ht="{min(lines * _LINE, _TALLEST)}" customHeight="1"' if lines > 1 else ""
        cells = [f'<row r="{number}"{height}>']
        for letter, value, style, own, column in zip(
            self._letters, row, self._numbers, self._own, self._sheet.columns, strict=True
        ):
            if value is None or value == "":
                continue
            if (kind := type(value)) is float or kind is int:
                cells.append(f'<c r="{letter}{number}" s="{style}"><v>{value}</v></c>')
            elif kind is Coloured:
                cells.append(self._cell(letter + number, value.value, own._replace(colour=value.colour)))
            elif column.links and len(self.links) < MOST_LINKS and _is_web_address(value):
                self.links.append((letter + number, value))
                cells.append(self._cell(letter + number, value, Style(font=LINK)))
            else:
                cells.append(self._cell(letter + number, value, own))
        cells.append("</row>")
        return "".join(cells)

    def _cell(self, place: str, value: Any, style: Style) -> str:
        if type(value) is str:
            start, content = value, _text(value)
        elif type(value) is list:
            start = "".join(text for text, _ in value)
            runs = (f"<r>{MARKED * is_marked}{_text(text)}</r>" for text, is_marked in value if text)
            content = "".join(runs) if len(start) <= LONGEST_TEXT // 2 else _text(start)
        else:
            return "" if value is None else f'<c r="{place}" s="{self._styles[style]}"><v>{value}</v></c>'
        if start.lstrip().startswith(_FORMULA):
            style = style._replace(quoted=True)
        return f'<c r="{place}" s="{self._styles[style]}" t="inlineStr"><is>{content}</is></c>' if start else ""


def _lines(value: Any, width: int) -> int:
    """About how many it wraps to, and rather one too many."""
    text = "".join([text for text, _ in value]) if type(value) is list else str(value or "")
    # Capitals are wider than the digits by which a column is measured, and Chinese is twice as wide.
    length = (len(text) + len(text.encode(errors="replace"))) / 2 * (1.25 if text.isupper() else 1)
    return 1 if length < width - 2 else 1 + int(length / (0.88 * width))


def _text(text: str) -> str:
    if len(text) > LONGEST_TEXT // 2:  # Excel counts some characters twice
        text = text[: LONGEST_TEXT // 2]
    return f'<t xml:space="preserve">{_UNSAFE.sub(_escape, text)}</t>'


def _escape(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[0], " ")


def _is_web_address(text: str) -> bool:
    return len(text) <= _LONGEST_LINK and bool(_LINK.fullmatch(text)) and not _UNLINKABLE.search(text)
