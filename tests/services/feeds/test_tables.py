import bz2
import csv
import gzip
import io
import json
import random
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow
import pytest
from feed_support import MADE_UP, ods, parquet, read, workbook, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.labels import read_labels
from offermatch.services.feeds.opening import opened
from offermatch.services.feeds.tables import find_table

CSV = 'sku,name,price,ean,colour\n007,Crème pot,1299.50,0012345678905,Grün\nb2,"Pan, 28"" wide",5,,\n'
SEMICOLONS = (
    'SKU;NAME;Price;EAN;Colour\r\n007;Crème pot;1.299,50;\'0012345678905;Grün\r\nb2;"Pan, 28"" wide";5,00;;\r\n'
)
SHEET = [["Name"], [], ["SKU", "Name", "Price", "EAN", "Colour"], ["007", "Crème pot", 1299.5, 12345678905, "Grün"]]
OFFERS = [
    {"shop": "volt", "offer_id": "007", "title": "Crème pot", "price": 1299.5, "gtin": "0012345678905"}
    | {"attributes": {"color": "Grün"}},
    {"shop": "volt", "offer_id": "b2", "title": 'Pan, 28" wide', "price": 5},
]


RECORDS = list(csv.DictReader(io.StringIO(CSV)))
SAVED = {
    "plain": CSV,
    "semicolons": SEMICOLONS,
    "tabs": 'sku\tname\tprice\tean\tcolour\n007\tCrème pot\t1 299,50\t="0012345678905"\tGrün\nb2\tPan, 28" wide\t5,-\n',
    "title and blank rows": "sep=;\nProducts;;;\n\n" + SEMICOLONS.replace("\r\n", "\r\n;;;;\r\n\r\n"),
    "two exports in one": CSV.replace("b2,", CSV.partition("\n")[0] + "\nb2,"),
    "old Mac": CSV.replace("\n", "\r").rstrip(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "zip": zipped(feed=CSV),
    "xlsx": workbook([["Notes"]], [*SHEET, [], ["b2", 'Pan, 28" wide', 5]], formats=[("D4", "0" * 13)]),
    "json lines": "\n".join(json.dumps(row | {"id": row["sku"]}) for row in RECORDS),
    "json array": json.dumps(RECORDS),
    "json array, indented, in utf-16": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-16"),
    "json array, an object a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "json in a wrapper": json.dumps({"name": "Volt", "groups": [{"name": "Pots"}], "data": {"goods": RECORDS}}),
    "xls": (MADE_UP / "stock.xls").read_bytes(),
    "zipped xls": zipped(feed=(MADE_UP / "stock.xls").read_bytes()),
    "ods": ods([*SHEET[2:3], ["007", "Crème pot", 1299.5, "0012345678905", "Grün"], ["b2", 'Pan, 28" wide', 5]]),
    "parquet": parquet({name: [row[name] or None for row in RECORDS] for name in RECORDS[0]}),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_gives_the_same_offers_however_it_was_saved(how):
    found = read(SAVED[how])
    assert (found.offers, found.bad, found.tally.whole) == (OFFERS, [], True)


def test_a_windows_encoding_is_named_and_never_guessed():
    content = (CSV + "c,Thé,1,,\n").encode("cp1252")
    with pytest.raises(OffermatchError, match=r"line 2 shows.*--encoding"):
        read(content)
    assert read(content, encoding=["windows-1252"]).offers[:2] == OFFERS


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.text('ab ,;"\n\té', max_size=6).map(str.strip), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;|"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(rows, delimiter):
    with Path("table").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["x", "y", "z"], *rows])
    with opened(Path("table")) as content:
        table = find_table(content, lambda names: "z" in names and "x" in names)
        assert [list(row.cells.values()) for row in table.rows] == [row for row in rows if any(row)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"2,,5", "title is missing"),
        (b",Pan,5", "offer_id is missing"),
        (b"2,Pan, large,5", "4 cells"),
        (b"2,Pan", "ends before its price"),
        (b'2,"Pan, large,5', "quote"),
        (b"2,P\xffn,5", "not UTF-8"),
        (b"1,Pan,5", "earlier row has its id"),
        (b'"4,99153E+13",Pan,5', "rounded its id"),
        (b"2," + b"x" * 9_000_000 + b",5", "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_costs_only_itself(row, cause):
    found = read(b'id,title,price\n1,"Two\nlines",5\n' + row + '\n3,Crème,5\n4,"Pot,\nred",5\n'.encode())
    assert found.column("title") == ["Two lines", "Crème", "Pot, red"]
    assert [(line, cause in detail) for line, detail in found.bad] == [(4, True)]
    assert (found.tally.ended, found.tally.bad, found.tally.whole) == (True, 1, False)


def test_quotes_in_an_unquoted_tsv_are_text():
    titles = ['"Best" drill', '"Open', "Plain", 'Monitor 24"']
    found = read("id\ttitle\tprice\n" + "".join(f"{at}\t{each}\t5\n" for at, each in enumerate(titles)))
    assert found.column("title") == titles


@pytest.mark.parametrize("end", ["2,Pa", '2,Pan,"5,', '2,"Pan\nand mo'])
def test_a_table_that_stops_inside_a_row_is_cut_off(end):
    with pytest.raises(OffermatchError, match="cut off at line"):
        read("id,title,price\n1,Pot,5\n" + end)


@pytest.mark.parametrize(
    ("prices", "currency", "amount"),
    [
        (["3.350", "12,50"], None, 3350),
        (["3.350", "1.200.000"], None, 3350),
        (["3.350", "1 299,-"], None, 3350),
        (["3,350", "USD 1,299.00"], None, 3350),
        (["3.350", "12.50"], "CLP", 3.35),
        (["3.350", "0.750"], None, 3.35),
        (["3.350", "900"], "CLP", 3350),
        (["3.350 TND"], "EUR", 3.35),
        (["3,350 USD"], None, 3350),
        (["3.350", "900"], "EUR", None),
        (["3.350", "12,50", "12.50"], None, None),
    ],
)
@pytest.mark.parametrize("as_messages", [False, True])
def test_a_doubtful_price_is_settled_by_its_file_or_its_currency(prices, currency, amount, as_messages):
    rows = [{"shop": "a", "offer_id": str(at), "title": "Pot", "price": each} for at, each in enumerate(prices)]
    lines = map(json.dumps, rows) if as_messages else map(";".join, [rows[0], *(row.values() for row in rows)])
    assert read("\n".join(lines), currency=[currency] if currency else []).column("price")[0] == amount


def test_a_number_in_a_workbook_is_never_in_doubt():
    sheet = [["id", "title", "price"], [1, "Pot", 3.351], [49915334295890, "Pan", "12,50"], [3, "Lid", 0.1 + 0.2]]
    assert read(workbook(sheet)).column("offer_id", "price") == [("1", 3.351), ("49915334295890", 12.5), ("3", 0.3)]


def test_made_up_ids_outlast_new_prices_and_a_new_order():
    monday = read("title,size,price\nPot,S,5\nPot,L,7\n").column("offer_id")
    assert read("Price;Size;Title\n9;L;Pot\n1;;Lid\n6;S;Pot\n").column("offer_id")[::-2] == monday
    assert len(set(monday)) == 2


def test_hints_name_columns_and_the_currency():
    text = "Nr,Text,Name,Volts,Costs (EUR),Shelf\n1,Drill,Bob,18 V,5,3\n"
    found = read(text, columns=["id=nr", "title=Text", "attributes.voltage=Volts", "price=Costs (EUR)"])
    assert found.column("offer_id", "title", "attributes", "currency") == [("1", "Drill", {"voltage": "18 V"}, "EUR")]
    assert found.tally.unread_columns == ["Name", "Shelf"]
    assert read("name,price\nA,5\nB,£5\n", currency=["czk"]).column("currency") == ["CZK", "GBP"]


@pytest.mark.parametrize(
    ("content", "hints", "named"),
    [
        ("a,b\n1,2\n", {}, "no header with a title column. It starts: a,b"),
        ('[{"id": 1,\n"name": "Pot"}, {"id": 2, "na', {}, "cut off or is not JSON after item 1"),
        ('[{"name": "Pot", "a": ' + "[" * 100_000, {}, "nests deeper than 64"),
        ('[{"name": "Pot", "a": "' + "x" * 9_000_000 + '"}]', {}, "an item, or a gap between items, of over"),
        (parquet({"name": ["Pot"]})[:-20], {}, "cannot be read as Parquet"),
        (parquet({"name": pyarrow.repeat("Pot", 1_000_000)}), {}, "unpacks to more than"),
        (ods([["x"] * 90], '<table:table-row table:number-rows-repeated="1000000">'), {}, "cannot be read as ODS"),
        (CSV, {"columns": ["brand=Maker"]}, "no column Maker"),
        (CSV, {"columns": ["colour=Farbe"]}, "FIELD=COLUMN"),
        (CSV, {"currency": ["$"]}, "such as EUR"),
        (CSV, {"encoding": ["klingon"]}, "klingon is unknown"),
        (gzip.compress(b"x" * 60_000_000), {}, "unpacks to more than"),
        (zipped(feed=b"x" * 60_000_000), {}, "unpacks to more than"),
        (zipped(one=CSV, two=CSV), {}, "zip of one file"),
        (zipped(**{"[Content_Types].xml": "<"}), {}, "cannot be read as XLSX"),
        (workbook(SHEET)[:-40], {}, "cannot be read"),
        (b"\xd0\xcf\x11\xe0 old", {}, "Save it as XLSX"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and len(value) < 99 else "",
)
def test_a_file_that_cannot_be_read_says_why(content, hints, named):
    with pytest.raises(OffermatchError, match=named):
        read(content, **hints)


def test_a_workbook_that_declares_entities_is_refused():
    with zipfile.ZipFile(io.BytesIO(workbook(SHEET))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    members[sheet] = b'<!DOCTYPE x [<!ENTITY e "e">]>' + members[sheet][members[sheet].index(b"<worksheet") :]
    with pytest.raises(OffermatchError, match="EntitiesForbidden"):
        read(zipped(**members))


def test_labels_may_be_a_workbook():
    Path("labels").write_bytes(workbook([["Shop", "Offer ID", "Label"], ["a", 1, 7]]))
    assert read_labels(Path("labels")) == {"a/1": "7"}


def test_parquet_keeps_its_types_and_missing_values():
    columns = {
        "id": [4012345000788, 2],
        "name": pyarrow.array(["Pot", "Pan"]).dictionary_encode(),
        "ean": [4012345000788.0, float("nan")],
        "price_gbp": pyarrow.array([19.99, 3.351], pyarrow.float32()),
        "sale_price": [Decimal("9.990"), None],
        "updated_at": pyarrow.array([datetime(2024, 5, 1, 12, tzinfo=UTC), None], pyarrow.timestamp("ns", "+02:00")),
        "brand": [{"name": "Acme"}, None],
        "images": [["https://i/1", "https://i/2"], []],
    }
    assert read(parquet(columns)).column(
        "offer_id", "gtin", "price", "currency", "updated_at", "brand", "image_url"
    ) == [
        ("4012345000788", "4012345000788", 9.99, "GBP", 1714564800, "Acme", "https://i/1"),
        ("2", None, 3.351, "GBP", None, None, None),
    ]


def test_rows_that_share_a_sku_or_have_no_id_do_not_hide_each_other():
    found = read("sku,name,size,price\nT,Tee,S,5\nT,Tee,M,6\nT,Tee,S,7\nT,Tee,M,8\n")
    assert (found.column("price"), [line for line, _ in found.bad]) == ([5, 6], [4, 5])
    assert [each.partition("/")[0] for each in set(found.column("offer_id"))] == ["T", "T"]
    assert len(set(read("name,fit,price\nTee,slim,5\nTee,wide,6\nTee,tall,6\n").column("offer_id"))) == 3


@pytest.mark.parametrize(
    ("start", "junk"),
    [("", "x"), ("id,title,price\n", "x"), ("", '{"offer_id": "1", "title": ""}'), ("", "x" * 20_000)],
    ids=["lines", "rows", "messages", "long lines"],
)
def test_a_file_of_junk_is_refused_early(start, junk):
    lines = 3_000 if len(junk) > 100 else 30_000
    with pytest.raises(OffermatchError, match=r"mostly bad rows.* line (10,0|1,00)"):
        read(start + f"{junk}\n" * lines)


def test_many_bad_rows_among_more_sound_ones_cost_only_themselves(monkeypatch):
    monkeypatch.setattr("offermatch.services.feeds.junk.MOST_BAD", 100)
    found = read("id,title\n" + "".join(f"{at},{'Pot' if at % 3 else ''}\n" for at in range(900)))
    assert (len(found.offers), len(found.bad)) == (600, 300)


def test_a_workbook_of_huge_shared_strings_is_refused_unread():
    with zipfile.ZipFile(io.BytesIO(workbook(SHEET))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/sharedStrings.xml"] = random.Random(0).randbytes(60_000) + b"x" * 12_000_000
    with pytest.raises(OffermatchError, match=r"12,0.* bytes of shared strings"):
        read(zipped(**members))
