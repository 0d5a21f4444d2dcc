from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, offer

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.products import Quote
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.pricing.currencies import Rates

PRICES = st.floats(0.01, 1e9)


def quotes(*prices, currency="EUR"):
    return [Quote(f"shop-{at}", currency, price) for at, price in enumerate(prices)]


def status(price, known, currency="EUR"):
    return PriceChecker()(Offer("new", "1", "x", price=price, currency=currency), known).status


@pytest.mark.parametrize(
    ("price", "known", "expected"),
    [
        (59.98, [59.99] * 5, "ok"),
        (44.99, [59.99] * 5, "ok"),
        (51, [100] * 5, "outlier"),
        (51, [60, 80, 100, 130, 160], "ok"),
        (25, [90, 110], "outlier"),
        (400, [90, 110], "outlier"),
        (1, [2], "ok"),
        (500, [1000], "outlier"),
        (5, [], "unchecked"),
        (None, [5], "unchecked"),
    ],
)
def test_the_check(price, known, expected):
    assert status(price, quotes(*known)) == expected


def test_a_large_number_in_a_small_currency_is_cheap():
    assert status(10_000, quotes(20_000, currency="IDR"), "IDR") == "ok"


def test_each_shop_counts_once():
    flood = [Quote("flood", "EUR", 10)] * 9
    assert PriceChecker()(Offer("new", "1", "x", price=999, currency="EUR"), quotes(100, 102) + flood).usual == 100


def test_an_outlier_does_not_excuse_the_next():
    assert status(12, [*quotes(100, 102, 98), Quote("odd", "EUR", 10, outlier=True)]) == "outlier"


@given(st.lists(PRICES, min_size=1, max_size=8), st.floats(0, 1))
def test_inside_the_range_is_ok_and_far_outside_is_not(known, share):
    low, high = min(known), max(known)
    assert status(min(high, low + share * (high - low)), quotes(*known)) == "ok"
    assert status(low / 4, quotes(*known)) == status(high * 4, quotes(*known)) == "outlier"


def test_rates_let_prices_be_compared_across_currencies(open_harness):
    Path("rates.toml").write_text("EUR = 1\nczk = 25")
    prices = [(100, "EUR"), (2600, "CZK"), (100, "CZK"), (5, "USD")]
    decisions = open_harness(rates="rates.toml").send(
        *(offer(f"shop-{at}", DRILL, price=price, currency=currency) for at, (price, currency) in enumerate(prices))
    )
    assert [each["price_status"] for each in decisions[1:]] == ["ok", "outlier", "unchecked"]


@pytest.mark.parametrize("text", ["EUR = 1\nCZK = 0", 'EUR = 1\nCZK = "25"', "EUR = 1\nCZK = 25,1", "CZK = 25"])
def test_bad_rates_are_an_error(text):
    Path("rates.toml").write_text(text)
    with pytest.raises(OffermatchError, match=r"rates\.toml"):
        Rates.load(Path("rates.toml"))
