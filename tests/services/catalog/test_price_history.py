import re
from contextlib import closing

import pytest
from comparison_support import pass_days
from support import DRILL, KETTLE, deletion, offer
from web_support import served

from offermatch.services.catalog.browsing import Browsing
from offermatch.services.catalog.databases import connect


def past(location, *names):
    """Of the offer a/1, expired or not."""
    with closing(connect(location)) as database:
        kept = Browsing(database).kept_prices(["a/1"], now=0)["a/1"]
    return [tuple(getattr(each, name) for name in names) for each in kept.past]


def test_a_decision_has_the_price_before_it_also_within_a_batch(harness):
    [new] = harness.send(offer("a", DRILL, price=100, currency="EUR"))
    assert "previous_price" not in new
    decisions = harness.send(
        offer("a", DRILL, price=90, currency="EUR"),
        offer("a", DRILL, price=90, currency="EUR", updated_at=5),
        offer("a", DRILL, price=2000, currency="CZK"),
        offer("a", DRILL, price=2000, currency="CZK", url="https://a.example"),
        offer("a", DRILL),
        offer("a", DRILL, price=80),
    )
    assert [(each["previous_price"], each["previous_currency"]) for each in decisions] == [
        *((100, "EUR"), (90, "EUR"), (2000, "CZK"), (2000, "CZK"), (None, None))
    ]


def test_prices_stock_and_absences_are_kept(harness, location):
    harness.send(offer("a", DRILL, price=100), offer("a", DRILL, price=90))
    harness.send(offer("a", DRILL, price=90, url="https://a.example"), offer("b", DRILL, price=95))
    harness.send(offer("a", DRILL, price=90, availability="out_of_stock"))
    harness.send(deletion("a"), offer("a", DRILL, price=80))
    harness.send(offer("a", KETTLE, price=80))
    assert past(location, "listed", "price", "availability", "title") == [
        (False, None, None, None),
        (True, 100, None, None),
        (True, 90, None, None),
        (True, 90, "out_of_stock", DRILL),
        (False, None, None, None),
        (True, 80, None, DRILL),
    ]


def test_the_catalog_remembers_how_long_to_keep_them(open_harness, location, monkeypatch):
    open_harness(price_history_days=365).send(offer("a", DRILL, price=100), offer("a", DRILL, price=90))
    pass_days(monkeypatch, 200)
    open_harness().send(offer("a", DRILL, price=80))
    assert past(location, "price") == [(None,), (100,), (90,)]
    open_harness(price_history_days=30).send(offer("b", KETTLE))
    assert past(location, "price") == [(90,)]
    open_harness(price_history_days=0).send(offer("a", DRILL, price=70))
    assert past(location, "price") == []


def test_the_product_page_plots_the_prices_of_the_item_that_an_offer_is_now(monkeypatch):
    with served("catalog.db") as client:
        for title, price in ((KETTLE, 7), (DRILL, 100), (DRILL, 90), (DRILL, 95)):
            client.call("offers", [offer("a", title, price=price), offer("b", DRILL, price=110)])
            pass_days(monkeypatch, 10)
        page = client.get("/offers/a/1", follow_redirects=True).text
    timeline = page[page.index("Prices over time") :].partition("</figure>")[0]
    lines = [list(map(float, re.findall(r"[\d.]+", path))) for path in re.findall(r' d="(.*?)"', timeline)]
    assert lines == [pytest.approx(each, abs=1) for each in ([25, 50, 50, 50, 100, 75, 75, 75, 100], [0, 0, 100])]
    assert "7.00" not in timeline
