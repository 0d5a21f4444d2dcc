"""Every driver holds a bounded number of bytes, of its input and of what it reads. The limits are scaled down here."""

from pathlib import Path

import pytest
from support import deletion, groups, invoke, made_up_feed, read_lines, write_feed
from web_support import served

from offermatch.services import api
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.catalog.opened import OpenCatalog
from offermatch.services.domain import batches, read_limit

OFFER_BYTES = 20_000
BATCH_OFFERS, READ_OFFERS = 20, 40
FEED = made_up_feed(40)
LARGE = [each | {"description": "soft " * (OFFER_BYTES // 5)} for each in FEED]
SMALL = [each | {"shop": "late"} for each in FEED if each["shop"] == "shop-0"]


@pytest.fixture(autouse=True)
def within_limits(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", BATCH_OFFERS * OFFER_BYTES)
    monkeypatch.setattr(read_limit, "MOST_READ", READ_OFFERS * OFFER_BYTES)
    extracted, read, extract, first_rows = [], [], Extractor.read, OpenCatalog._first_rows

    def extracting(self, offers):
        extracted.append(sum(len(each.description or "") for each in offers))
        return extract(self, offers)

    def reading(*arguments, **named):
        rows, size = first_rows(*arguments, **named)
        read.append(sum(len(cell) for row in rows for cell in row if isinstance(cell, bytes)))
        return rows, size

    monkeypatch.setattr(Extractor, "read", extracting)
    monkeypatch.setattr(OpenCatalog, "_first_rows", reading)
    yield
    assert OFFER_BYTES < max(extracted) <= 2 * BATCH_OFFERS * OFFER_BYTES
    assert 0.8 * READ_OFFERS * OFFER_BYTES < max(read) <= 1.6 * READ_OFFERS * OFFER_BYTES  # the catalog has 3 times


def assert_matched(feed):
    assert groups(read_lines("out/assignments.jsonl")) == groups(
        each | {"product_id": each["offer_id"]} for each in feed
    )


def test_files_and_repairs(location):
    flags = ["--catalog", location, "--policy", "best-guess"]
    invoke("match", write_feed("large", LARGE), "--out", "out", *flags)
    invoke("match", write_feed("small", SMALL), "--out", "out", "--reference", "late", *flags)
    assert_matched(LARGE + SMALL)
    assert "Of 160 offers judged, 0 moved" in invoke("catalog", "rematch", "--all", *flags).stdout
    assert "40 products, 160 offers" in invoke("catalog", "export", "--out", "export", *flags[:2]).stdout
    gone = [deletion(each["shop"], each["offer_id"]) for each in LARGE]
    assert "120 removed" in invoke("match", write_feed("gone", gone), "--out", "out", *flags).stdout
    assert_matched(SMALL)


def test_the_python_api():
    with api.Matcher("out", policy="best-guess") as matcher:
        matcher.match(LARGE)
        assert [each.outcome for each in matcher.match(SMALL).decisions] == ["match"] * len(SMALL)
    assert_matched(LARGE + SMALL)


def test_the_http_api():
    with served("catalog.db", policy="best-guess") as client:
        client.call("offers", LARGE)
        assert [each["outcome"] for each in client.call("offers", SMALL)["decisions"]] == ["match"] * len(SMALL)


def test_an_import_counts_each_offer_once():
    Path("out").mkdir()
    for prefix, feeds in (("P", [write_feed("large", LARGE)]), ("Q", [])):
        write_feed("assigned", [each | {"product_id": prefix + each["offer_id"]} for each in FEED])
        said = invoke("catalog", "import", *feeds, "--assignments", "assigned", "--catalog", "out").stdout
        assert said.endswith(": 120 offers\n")
    invoke("match", write_feed("nothing", []), "--out", "out")
    assert {each["product_id"][0] for each in read_lines("out/assignments.jsonl")} == {"Q"}
