"""A table whose prices are half understood stops, and names the column."""

import re
from pathlib import Path

import pytest
from feed_support import read
from support import run

from offermatch.services.domain.errors import OffermatchError


@pytest.mark.parametrize(
    ("columns", "cells", "named"),
    [
        ("Listenpreis", "12,50", "Listenpreis"),
        ("Price excl. VAT", "10", "Price excl. VAT"),
        ("Běžná cena", "120", "Běžná cena"),
        ("Betrag", "12,50 €", "Betrag"),
        ("price;Dealer price", ";10", "Dealer price"),
        ("price;Aktionspreis", "10;8", "Aktionspreis"),
        ("price;Discount", "10;20%", "Discount"),
        ("price;sale price;Promo ends", "10;8;2020-01-31", "Promo ends"),
        ("price;sale price;Until", "10;8;31.01.2020", "Until"),
        ("price;Valid from", "10;1/1/2035", "Valid from"),
        ("Preis;Preiseinheit", "10;100", "Preiseinheit"),
        ("price;Price per", "10;kg", "Price per"),
        ("Unit price;Unit", "20;l", "Unit"),
        ("Unit price;Shelf price", "20;5", "Shelf price"),
    ],
)
def test_an_unread_column_that_bears_on_the_price_stops_the_feed(columns, cells, named):
    table = f"name;{columns}\nOil;{cells}\n"
    with pytest.raises(OffermatchError, match=f"line 2: the column '{re.escape(named)}'.*ignore="):
        read(table)
    assert read(table, columns=[f"ignore={named}"]).column("title") == ["Oil"]


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("price;Old price;Cost price;Shipping price;MSRP", "10;12;6;4;15"),
        ("price;Unit price;Unit;Price per kg", "10;40;kg;40"),
        ("Unit price;Unit;Total price", "10;pcs;30"),
        ("price;Discount;Promo text;Sales;Sales rank;is_on_sale;promotion_id", "10;0%;2 for 1 today;40;7;1;55"),
        ("price;sale price;Discount;Created at;Price updated", "20;10;50%;2020-01-01;2020-01-01"),
        ("price;Promo ends;Start date", "10;2020-01-31;2020-01-01"),
        ("price;Final price;Price before discount;Wholesale", "10;10;12;5"),
    ],
)
def test_columns_that_leave_the_price_as_it_is_do_not(columns, cells):
    assert read(f"name;{columns}\nOil;{cells}\n").column("price") == [10]


def test_a_price_column_that_starts_empty_is_still_the_price():
    assert read("name;price;MSRP\nOil;;12\nPot;5;6\n").column("price") == [None, 5]


def test_a_price_that_is_an_object_stops_until_its_path_is_given():
    document = '[{"name": "Oil", "price": {"net": 4, "gross": 5}}]'
    with pytest.raises(OffermatchError, match="the column 'price'"):
        read(document)
    assert read(document, columns=["price=price/gross"]).column("price") == [5]


def test_force_does_not_pass_such_a_stop_off_as_a_cut():
    Path("a.csv").write_text("id,name,price,discount\n1,Pot,5,\n2,Pan,10,20\n")
    assert "'discount'" in run("match", "a.csv", "--snapshot", "--force", "--out", "o", status=1).stderr
