"""Reads a made-up file as a feed."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import openpyxl

from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.files import Feed, updates
from offermatch.services.feeds.rows import Tally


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
