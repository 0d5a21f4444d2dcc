"""Reads a made-up file as a feed."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pyarrow
from pyarrow import parquet as parquet_files

from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.files import Feed, updates
from offermatch.services.feeds.rows import Tally

MADE_UP = Path(__file__).parent / "data/feeds"


@dataclass
class Read:
    offers: list[dict]
    bad: list[tuple[int, str]]  # a line and its cause in words
    tally: Tally

    def column(self, *names):
        found = [tuple(each.get(name) for name in names) for each in self.offers]
        return found if len(names) > 1 else [value for (value,) in found]


def read(content, **hints):
    Path("volt.feed").write_bytes(content.encode() if isinstance(content, str) else content)
    letters, tallies = [], {}
    valid = list(updates(Feed.parse_all(["volt.feed"], **hints), letters.append, tallies))
    bad = [(each.origin.line, each.detail) for each in letters]
    return Read([json.loads(as_message(each)) for each in valid], bad, tallies["volt.feed"])


def rss(*items, prologue='<?xml version="1.0"?>'):
    """One item a line, from line 2."""
    body = "".join(f"<item>{each}</item>\n" for each in items)
    start = '<rss xmlns:g="http://base.google.com/ns/1.0"><channel><title>Volt</title>'
    return f"{prologue}{start}\n{body}</channel></rss>"


def item(number, title="Kettle", more=""):
    return f"<g:id>{number}</g:id><title>{title}</title>{more}"


def workbook(*sheets, formats=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(rows, row_tag="<table:table-row>"):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"{row_tag}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Stock">{body}</table:table></office:spreadsheet>'
    content = f"<office:document-content><office:body>{sheet}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(**{"mimetype": kind, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})


def parquet(columns):
    file = io.BytesIO()
    parquet_files.write_table(pyarrow.table(columns), file)
    return file.getvalue()
