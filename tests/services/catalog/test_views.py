"""The views say what the result files do, on both databases, and the exports hold the views."""

import csv
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pyarrow import parquet
from sqlalchemy import func, select
from support import DRILL, KETTLE, RELEASED, ROOT, deletion, invoke, offer, read_lines, verdict, write_feed

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import GUEST, connect
from offermatch.services.catalog.snapshot import snapshot_of
from offermatch.services.catalog.views import VIEWS
from offermatch.services.domain.errors import OffermatchError

ODD_SHOP = "a/b%2F"


def view(location, name, order="1, 2"):
    with closing(connect(location, GUEST)) as database, database.engine.connect() as connection:
        return [row._asdict() for row in connection.exec_driver_sql(f"SELECT * FROM v_{name} ORDER BY {order}")]


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def match(location, *offers):
    invoke("match", write_feed("feed", offers), "--out", "out", "--catalog", location)


def assert_as_the_files(location):
    names = ("shop", "offer_id", "product_id", "outcome")
    assert set(cells(view(location, "offers"), *names)) == set(cells(read_lines("out/assignments.jsonl"), *names))
    names = VIEWS["products"].selected_columns.keys()
    assert set(cells(view(location, "products"), *names)) == set(cells(read_lines("out/products.jsonl"), *names))


def test_the_views_follow_every_kind_of_change(location):
    first = offer(ODD_SHOP, DRILL, "x/1", price=100, currency="EUR", updated_at="2026-03-01T10:00:00Z")
    match(location, first, offer("b", DRILL, price=105, currency="EUR"), offer("c", DRILL, price=9, currency="EUR"))
    [question] = view(location, "questions")
    assert cells([question], "kind", "shop", "price", "other_shop", "other_offer_id", "other_title") == [
        ("review", "c", 9, ODD_SHOP, "x/1", DRILL)
    ]
    scored = {each["shop"]: each["probability"] for each in read_lines("out/decisions.jsonl")}
    match(location, offer("b", DRILL, price=99, currency="EUR"), offer("d", KETTLE, price=20, updated_at=-1e30))
    offers = {row["shop"]: row for row in view(location, "offers")}
    assert cells([offers["b"]], "price", "probability", "imported") == [(99, scored["b"], False)]
    stated = offers[ODD_SHOP]["updated_at"]
    assert stated in ("2026-03-01T10:00:00.000Z", datetime(2026, 3, 1, 10, tzinfo=UTC))

    match(location, offer("d", f"{DRILL} \0", price=101, availability="\0"))
    answer = write_feed("answers", [verdict("b", "c", True)])
    invoke("match", write_feed("gone", [deletion("d")]), "--verdicts", answer, "--out", "out", "--catalog", location)
    assert (view(location, "questions"), read_lines("out/dead-letters.jsonl")) == ([], [])
    assert_as_the_files(location)

    prices = view(location, "prices", "shop, valid_from")
    b, d = ([row for row in prices if row["shop"] == shop] for shop in "bd")
    assert cells(b, "price", "valid_to") == [(105, b[1]["valid_from"]), (99, None)]
    assert cells(b, "product_id") == [(offers["b"]["product_id"],)] * 2
    assert cells(d, "price", "product_id")[0] == (20, offers["d"]["product_id"])
    assert (d[0]["title"], d[1]["title"][: len(DRILL)], d[1]["price"]) == (KETTLE, DRILL, 101)
    assert d[0]["valid_from"] < d[0]["valid_to"] == d[1]["valid_from"] < d[1]["valid_to"]

    invoke("catalog", "export", "--format", "parquet", "--catalog", location, "--out", "tables")
    exported = parquet.read_table("tables/offers.parquet").to_pylist()
    assert cells(exported, "shop", "price", "imported", "updated_at") == [
        (ODD_SHOP, 100, False, datetime(2026, 3, 1, 10, tzinfo=UTC)),
        ("b", 99, False, None),
        ("c", 9, False, None),
    ]
    assert parquet.read_table("tables/prices.parquet")["price"].to_pylist() == [100, 105, 99, 9, 20, 101]
    assert parquet.read_table("tables/questions.parquet").column_names == list(question)


def test_a_released_catalog_gets_its_views():
    shutil.copytree(RELEASED / "shipped", "out")
    said = invoke("catalog", "export", "--format", "csv", "--catalog", "out", "--out", "tables").stdout
    assert_as_the_files("out/catalog.db")
    offers = {row["offer_key"]: row for row in view("out/catalog.db", "offers")}
    stated = [each for each in read_lines(RELEASED / "export/offers.jsonl") if not each.get("deleted")]
    for each in stated:
        row = offers[f"{each['shop']}/{each['offer_id']}"]
        assert [row[name] for name in ("title", "price", "gtin")] == list(map(each.get, ("title", "price", "gtin")))
    assert sum(row["imported"] for row in offers.values()) == 2
    latest = [each for each in read_lines("out/decisions.jsonl") if each["shop"] == "bargainbin"]
    assert offers["bargainbin/d-1"]["probability"] == next(e["probability"] for e in latest if e["offer_id"] == "d-1")
    assert sorted(row["kind"] for row in view("out/catalog.db", "questions")) == ["review"] * 2 + ["sample"] * 3
    assert said.startswith(f"Wrote {len(stated)} offers, ")


def test_a_csv_file_holds_no_formula_and_replaces_only_an_export():
    match("catalog.db", offer("@a", '=HYPERLINK("x"), "8"\nmm', "-5", brand=" +1+1"), offer("b", "Čaj 1-2", price=2.5))
    command = ("catalog", "export", "--format", "csv", "--catalog", "catalog.db", "--out", "tables")
    for _ in range(2):
        invoke(*command)
    with open("tables/offers.csv", newline="") as file:
        assert cells(csv.DictReader(file), "shop", "offer_id", "title", "brand", "price") == [
            ("'@a", "-5", '\'=HYPERLINK("x"), "8"\nmm', "'+1+1", ""),
            ("b", "1", "Čaj 1-2", "", "2.5"),
        ]
    Path("tables/products.csv").write_text("product_id,title\n1,Mine\n")
    with pytest.raises(OffermatchError, match=r"products\.csv that no export wrote"):
        invoke(*command)
    assert "Mine" in Path("tables/products.csv").read_text()


def test_a_snapshot_neither_sees_nor_stops_a_later_commit(harness, location):
    harness.send(offer("a", DRILL))
    counted = select(func.count()).select_from(tables.offers)
    with closing(connect(location, GUEST)) as database, snapshot_of(database) as connection:
        assert connection.scalar(counted) == 1
        assert len(harness.send(offer("b", KETTLE))) == 1
        assert connection.scalar(counted) == 1


@pytest.mark.parametrize("name", VIEWS)
def test_every_column_is_documented(name):
    section = (ROOT / "docs/tables.md").read_text().partition(f"## {name.capitalize()}\n")[2].partition("\n## ")[0]
    columns = VIEWS[name].selected_columns.keys()
    assert [each for each in columns if f"`{each.removeprefix('other_')}`" not in section] == []
