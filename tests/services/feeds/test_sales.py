"""The price that a buyer pays now."""

from datetime import UTC, datetime

import pytest
from feed_support import item, read, rss, workbook
from hypothesis import given, settings
from hypothesis import strategies as st

from offermatch.services.feeds.sales import PRICE_TERMS, work_out_price

NOW = datetime(2030, 2, 10, 15, tzinfo=UTC)


def price(**fields):
    list(work_out_price(fields, NOW))
    return fields.get("price")


@pytest.mark.parametrize(
    ("start", "end", "paid"),
    [
        ("", "2030-02-10", 8),
        ("", "2030-02-09", 10),
        ("2030-02-11", "", 10),
        ("0000-00-00 00:00:00", "0000-00-00", 8),
        ("1/31/30", "2/28/30", 8),
        ("31/01/2030", "09.02.2030", 10),
        ("", "9. 3. 2030", 8),
        ("", "Feb 10, 2030 2:00 PM", 10),
        ("", "2/10/30, 4:00 PM", 8),
        ("1/2/2029", "3/4/2029", 10),  # over, in either order of day and month
        ("", "1/3/2030", None),  # 3 January or 1 March
        ("", "47524", None),
    ],
)
def test_a_sale_holds_between_its_dates_however_they_are_written(start, end, paid):
    assert price(price=10, sale_price=8, sale_start=start, sale_end=end) == paid


@pytest.mark.parametrize(
    ("fields", "paid"),
    [
        ({"price": "10,00 €", "discount_percent": "17,5 %"}, 8.25),
        ({"price": 10, "discount_amount": "-2"}, 8),
        ({"price": 10, "discount_amount": "30%"}, 7),
        ({"price": 10, "sale_price": 8, "on_sale": "No"}, 10),
        ({"price": 10, "surcharge": "-2.0", "discount_percent": 50}, 4),
        ({"net_price": 620, "tax_rate": "21"}, 750.2),
        ({"net_price": 620, "tax_rate": "0.21"}, 750.2),
        ({"net_price": 100, "discount_amount": 5}, None),
        ({"price": 10, "discount_percent": "up to 50"}, None),
    ],
)
def test_tax_surcharges_and_discounts_are_worked_in(fields, paid):
    assert price(**fields) == paid


@pytest.mark.parametrize(
    ("given_price", "down", "paid"),
    [
        ("1.00", "", 721),
        ("0.00", "", 720),
        ("699.00", "", 699),
        ("400.00", "", None),
        ("99.00", "99", 819),
        ("799", "99", 799),
    ],
)
def test_a_first_payment_is_not_the_price(given_price, down, paid):
    parts = f"<g:months>24</g:months><g:amount>30.00 EUR</g:amount><g:downpayment>{down}</g:downpayment>"
    xml = rss(item(1, more=f"<g:price>{given_price} EUR</g:price><g:installment>{parts}</g:installment>"))
    table = f"id\ttitle\tprice\tinstallment\n1\tPhone\t{given_price} EUR\t24:30.00 EUR{down and ':' + down}\n"
    assert read(xml).column("price") == read(table).column("price") == [paid]


@pytest.mark.parametrize(
    ("column", "value"), [("subscription_cost", "month:24:35 EUR"), ("installment", "24:9 EUR::lease")]
)
def test_a_price_that_needs_a_contract_is_dropped(column, value):
    found = read(f"id\ttitle\tprice\t{column}\n1\tPhone\t1.00 EUR\t{value}\n2\tCase\t9.00 EUR\t\n")
    assert found.column("price") == [None, 9]
    assert "subscription or lease" in next(iter(found.tally.repairs))


def test_a_percentage_in_a_workbook_is_read_as_it_is_shown():
    book = workbook([["name", "price", "off"], ["Pot", 10, 0.25]], formats=[("C2", "0%")])
    assert read(book, columns=["discount_percent=off"]).column("price") == [7.5]


NAMES = st.sampled_from(
    [*sorted(PRICE_TERMS), "price", "tax_rate", "sale_start", "sale_end", "sale_period", "installment_months"]
)
VALUES = st.text("0129.,-/:% T+", max_size=12) | st.integers(-9, 10**20) | st.floats() | st.booleans()


@settings(max_examples=200)
@given(st.dictionaries(NAMES, VALUES))
def test_any_terms_give_a_price_or_none(fields):
    assert isinstance(price(**fields), str | int | float | None)
