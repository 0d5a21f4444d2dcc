"""The sheets of a workbook, a row at a time. No formula is run: a cell gives the value that was saved."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import openpyxl  # with defusedxml installed, it refuses a workbook that declares entities

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.cells import cell_text
from offermatch.services.feeds.delimited import Record
from offermatch.services.feeds.opening import XLS
from offermatch.services.feeds.rows import Number
from offermatch.services.feeds.xlsx import MOST_ROWS


def kind_of(file: IO[bytes]) -> str:
    file.seek(0)
    if file.read(len(XLS)) == XLS:
        return "XLS"
    with zipfile.ZipFile(file) as archive:
        return "ODS" if "content.xml" in archive.namelist() else "XLSX"


def sheets(file: IO[bytes], path: Path) -> Iterator[tuple[str, Iterator[Record]]]:
    """The visible ones, by name."""
    if (kind := kind_of(file)) != "XLSX":
        from offermatch.services.feeds.whole_workbooks import whole_sheets

        yield from whole_sheets(file, path, kind)
        return
    with _explained(path), warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _records(sheet, path)


def _records(sheet: Any, path: Path) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs declare too few rows
    with _explained(path):
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            if number > MOST_ROWS:
                raise ValueError(f"it has more than {MOST_ROWS:,} rows")
            if any(texts := [_text(cell) for cell in cells]):
                yield number, texts, None


def _text(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":
        return ""
    if not isinstance(text := cell_text(cell.value), Number):
        return text
    if cell.number_format.endswith("%"):
        return f"{cell_text(cell.value * 100)}%"
    # A format of zeros alone is how a barcode keeps its leading ones.
    return text if cell.number_format.strip("0") else Number(text.zfill(len(cell.number_format)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no one type for a damaged file
        cause = f"{path} cannot be read as XLSX: {error.__cause__ or error}"
        raise OffermatchError(cause, "Save it again, as XLSX or CSV.") from None
