"""Writes an XLSX workbook as a stream. A comparison has millions of cells, for which openpyxl takes minutes."""

import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

from offermatch.services.domain.batches import batched
from offermatch.services.feeds.xlsx_sheets import RELATIONS, Sheet, SheetWriter
from offermatch.services.feeds.xlsx_styles import MAIN, Styles

MOST_ROWS = 1_048_576  # Excel's own limit
_PROLOGUE = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_TYPE = '<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>'


def write_workbook(file: BinaryIO, sheets: list[Sheet]) -> None:
    styles, parts = Styles(), [f"worksheets/sheet{at}.xml" for at in range(1, len(sheets) + 1)]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:

        def write(name: str, pieces: Iterable[str]) -> None:
            with archive.open(name, "w") as member:
                for some in batched(chain([_PROLOGUE], pieces), 1_024):
                    member.write("".join(some).encode())

        kinds = [*(("worksheet", part) for part in parts), ("styles", "styles.xml")]
        write("[Content_Types].xml", _content_types([*kinds, ("sheet.main", "workbook.xml")]))
        write("_rels/.rels", _relationships([("officeDocument", "xl/workbook.xml")]))
        write("xl/_rels/workbook.xml.rels", _relationships(kinds))
        ranges = {}
        for sheet, part in zip(sheets, parts, strict=True):
            write(f"xl/{part}", (writer := SheetWriter(sheet, styles)).xml())
            ranges[sheet.title] = writer.filtered
            if writer.links:
                links = (("hyperlink", address) for _, address in writer.links)
                write(f"xl/{part.replace('/', '/_rels/')}.rels", _relationships(links))
        write("xl/workbook.xml", _workbook(ranges))
        write("xl/styles.xml", [styles.xml()])


def _content_types(kinds: Iterable[tuple[str, str]]) -> Iterator[str]:
    yield f'<Types xmlns="{_PACKAGE}/content-types"><Default Extension="xml" ContentType="application/xml"/>'
    yield '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    yield from (_TYPE.format(part, kind) for kind, part in kinds)
    yield "</Types>"


def _relationships(targets: Iterable[tuple[str, str]]) -> Iterator[str]:
    yield f'<Relationships xmlns="{_PACKAGE}/relationships">'
    for at, (kind, target) in enumerate(targets, 1):
        mode = ' TargetMode="External"' if kind == "hyperlink" else ""
        yield f'<Relationship Id="rId{at}" Type="{RELATIONS}/{kind}" Target={quoteattr(target)}{mode}/>'
    yield "</Relationships>"


def _workbook(ranges: dict[str, str]) -> Iterator[str]:
    yield f'<workbook {MAIN} xmlns:r="{RELATIONS}"><bookViews><workbookView/></bookViews><sheets>'
    for at, title in enumerate(ranges, 1):
        yield f'<sheet name={quoteattr(title)} sheetId="{at}" r:id="rId{at}"/>'
    yield "</sheets><definedNames>"
    for at, (title, cells) in enumerate(ranges.items()):  # without these, LibreOffice shows no filters
        yield f'<definedName name="_xlnm._FilterDatabase" localSheetId="{at}" hidden="1">'
        yield f"'{escape(title)}'!{cells}</definedName>"
    yield "</definedNames></workbook>"
