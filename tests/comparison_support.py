"""A run with a price comparison, and its workbook."""

import time
from pathlib import Path

import openpyxl
from support import DRILL, KETTLE, PHONE, offer, write_feed

from offermatch.services.catalog.price_history import DAY
from offermatch.services.feeds.files import Feed
from offermatch.services.pipeline.file_run import Extras, match_files
from offermatch.services.runtime.settings import Settings

BOOK = Path("out/comparison.xlsx")
OFFERS = [
    offer("mine", DRILL, "007", price=100, currency="EUR"),
    offer("mine", KETTLE, "1e3", price=40, currency="EUR"),
    offer("mine", PHONE, "3", price=500, currency="EUR"),
    offer("volt", DRILL, price=90, currency="EUR", url="https://volt.example/drill?a=1&b=2"),
    offer("alza", DRILL, price=2750, currency="CZK"),
    offer("volt", KETTLE, "2", price=4, currency="EUR"),
]


def compare(offers=(), verdicts=(), reference="mine", snapshot=False, **settings):
    extras = Extras(list(map(Feed.at, verdicts)), snapshot, snapshot, reference=reference)
    feeds = [Feed(write_feed("feed", offers))] if offers else []
    return match_files(Settings(**settings), feeds, Path("out"), extras=extras)


def rows(sheet, *names, path=BOOK):
    header, *body = openpyxl.load_workbook(path)[sheet].values
    return [tuple(row[header.index(name)] for name in names) for row in body]


def answer(sheet, text, path=BOOK, column="Same?", row=2):
    book = openpyxl.load_workbook(path)
    book[sheet].cell(row, next(book[sheet].values).index(column) + 1, text)
    book[sheet].append(["Total", None, None, 12])
    book.save(path)


def pass_days(monkeypatch, days):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + days * DAY)
