"""A closed catalog: offers reach imported products, or are unmatched, and no other product is ever named."""

import json
import random
import re
from contextlib import closing
from pathlib import Path

import jsonschema
import pandas
import pytest
from catalog_support import load, sources
from support import DRILL, KETTLE, PHONE, ROOT, Harness, deletion, invoke, offer, read_lines, verdict, write_feed
from web_support import served

from offermatch.services.api import Matcher
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.databases import GUEST, connect
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance.republishing import published_in, republish
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

PRODUCTS = {"drill": {"title": DRILL}, "phone": {"title": PHONE}}
SCHEMA = json.loads((ROOT / "schemas/json/decision.schema.json").read_text())


def places(rows):
    return {row["shop"]: (row["outcome"], row["product_id"]) for row in rows}


def view(location, query):
    with closing(connect(location, GUEST)) as database, database.engine.connect() as connection:
        return [row._asdict() for row in connection.exec_driver_sql(query)]


def import_closed(location):
    products = write_feed("products", [{"product_id": own} | fields for own, fields in PRODUCTS.items()])
    invoke("catalog", "import", "--products", products, "--catalog", location, "--closed")


def test_match_names_imported_products_only_and_the_catalog_remembers(location):
    import_closed(location)
    feed = [offer("a", DRILL, price=120), offer("b", DRILL, price=12), offer("c", KETTLE, price=120)]
    feed += [offer("d", KETTLE, price=120), offer("e", KETTLE, price=12)]
    said = invoke("match", write_feed("feed", feed), "--out", "out", "--catalog", location).stdout
    assert "1 match, 1 review, 3 unmatched" in said
    expected = {"a": ("match", "drill"), "b": ("review", None)} | dict.fromkeys("cde", ("unmatched", None))
    decisions = read_lines("out/decisions.jsonl")
    for rows in (decisions, read_lines("out/assignments.jsonl"), view(location, "SELECT * FROM v_offers")):
        assert places(rows) == expected
    for decision in decisions:
        jsonschema.validate(decision, SCHEMA)
    shown = [view(location, f"SELECT * FROM v_{name}") for name in ("products", "questions", "prices")]
    assert "p_" not in repr([list(row.values()) for rows in shown for row in rows])
    assert not any('"p_' in path.read_text() for path in Path("out").glob("*.jsonl"))
    assert [each["other_product_id"] for each in shown[1]] == ["drill"]
    assert {each["product_id"] for each in read_lines("out/products.jsonl")} == PRODUCTS.keys()

    with closing(WholeCatalog.existing(location)) as catalog:
        assert republish(catalog, lambda: published_in(Path("out"))) == {"products": 2, "offers": 5}
    invoke("match", write_feed("feed", [deletion("c")]), "--out", "out", "--catalog", location)
    assert not any('"p_' in path.read_text() for path in Path("out").glob("*.jsonl"))


def test_verdicts_and_edits_take_offers_in_and_out(location, open_harness):
    import_closed(location)
    harness = open_harness()
    harness.send(offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE, price=20), offer("d", KETTLE))

    def said(*messages):
        return [(e["shop"], e["outcome"], e["product_id"], e["previous_product_id"]) for e in harness.send(*messages)]

    assert said(verdict("a", "c", True)) == [("c", "moved", "drill", None), ("d", "moved", "drill", None)]
    assert said(verdict("a", "c", None)) == [("c", "unmatched", None, "drill"), ("d", "unmatched", None, "drill")]
    assert said(verdict("c", "d", False)) == []
    assert said(offer("c", KETTLE, price=21)) == [("c", "updated", None, None)]
    assert said(offer("c", PHONE), offer("b", KETTLE)) == [
        ("c", "moved", "phone", None),
        ("b", "unmatched", None, "drill"),
    ]
    assert said(deletion("d")) == [("d", "removed", None, None)]


def test_unmatched_offers_reach_a_later_import_by_a_rematch():
    import_closed("catalog.db")
    run = ("match", write_feed("feed", [offer("c", KETTLE), offer("d", KETTLE)]), "--out", ".")
    invoke(*run)
    load("catalog.db", sources({"kettle": {"title": KETTLE}}))
    invoke("catalog", "rematch", "--all", "--catalog", "catalog.db")
    invoke(*run)
    assert {product_id for _, product_id in places(read_lines("assignments.jsonl")).values()} == {"kettle"}
    assert [(each["outcome"], each["product_id"]) for each in read_lines("decisions.jsonl")[2:]] == [
        ("moved", "kettle")
    ] * 2


def test_importing_a_group_s_own_id_announces_its_offers():
    import_closed("catalog.db")
    run = ("match", write_feed("feed", [offer("c", KETTLE)]), "--out", ".")
    invoke(*run)
    [group] = view("catalog.db", "SELECT product_id FROM offers WHERE key = 'c/1'")
    load("catalog.db", sources({group["product_id"]: {"title": KETTLE}}))
    invoke(*run)
    assert places(read_lines("decisions.jsonl")) == {"c": ("moved", group["product_id"])}
    assert group["product_id"] in [each["product_id"] for each in read_lines("products.jsonl")]


def test_the_python_api_and_the_pages():
    load("catalog.db", sources(PRODUCTS))
    with Matcher(".", closed=True) as matcher:
        frame = matcher.assign(pandas.DataFrame([offer("a", DRILL), offer("b", KETTLE), offer("c", KETTLE)]))
        assert frame["outcome"].tolist() == ["match", "unmatched", "unmatched"]
        assert frame["product_id"].isna().tolist() == [False, True, True]
        assert [matcher.product_of(shop, "1") for shop in "ab"] == ["drill", None]
        found = matcher.look_up(KETTLE)
        assert (found.outcome, {each.product.product_id for each in found.products} - PRODUCTS.keys()) == (
            "unmatched",
            set(),
        )
    with served("catalog.db") as client:
        assert [each["status"] for each in client.read("products", q="kettle")["products"]] == ["unmatched"]
        assert "left <bdi>b/1</bdi> unmatched" in client.get("/offers/b/1", follow_redirects=True).text
        assert "It would stay unmatched" in client.get("/lookup", params={"title": KETTLE}).text
        tally = client.site.browsing.outcomes.tally()
        assert [(each.shop, each.matched) for each in tally.shops] == [("a", 1), ("b", 0), ("c", 0)]
        assert sum(each.offers for each in tally.placed if each.placement == "match") == 1


def test_edits_move_unmatched_offers_and_are_logged_and_undone():
    import_closed("catalog.db")
    with served("catalog.db") as client:
        client.call("offers", [offer("b", KETTLE), offer("c", KETTLE), offer("d", "Valdoro olive oil 750 ml")])

        def state():
            return [each["product_id"] for each in client.site.matcher.catalog.assignments()]

        for target, placed in (("drill", ["drill", "drill", None]), (client.product_of("d"), [None] * 3)):
            whole = client.call("merge", {"product_id": target, "other_product_id": client.product_of("b")})
            assert (state(), client.product_of("c")) == (placed, whole["product_id"])
            assert re.search(r"\d offers? from", client.get("/activity").text.split('class="deed"')[1])
            client.call("undo")
            assert (state(), client.together("b", "c"), client.together("b", "d")) == ([None] * 3, True, False)
        client.call("split", {"offers": [{"shop": "c", "offer_id": "1"}]})
        assert not client.together("b", "c")


def test_a_catalog_in_use_changes_sides_only_through_an_export():
    load("catalog.db", sources(PRODUCTS))
    feed = write_feed("feed", [offer("a", DRILL), offer("b", KETTLE, price=120), offer("c", KETTLE, price=12)])
    invoke("match", feed, "--out", ".")
    with pytest.raises(OffermatchError, match="is open, and has made products"):
        invoke("match", feed, "--out", ".", "--closed")

    def copied(source, target, *flags):
        invoke("catalog", "export", "--catalog", f"{source}/catalog.db", "--out", f"{target}-export")
        invoke("catalog", "import", "--from", f"{target}-export", "--catalog", f"{target}/catalog.db", *flags)
        invoke("match", write_feed("nothing", []), "--out", target)
        return [(outcome, bool(own)) for outcome, own in places(read_lines(f"{target}/assignments.jsonl")).values()]

    closed = [("match", True), ("unmatched", False), ("unmatched", False)]
    assert copied(".", "closed", "--closed") == copied("closed", "copy") == closed
    with pytest.raises(OffermatchError, match="is closed, and has had unmatched offers"):
        invoke("match", feed, "--out", "copy", "--open")
    assert copied("copy", "open", "--open") == [("match", True), ("new", True), ("new", True)]


@pytest.mark.parametrize("seed", range(3))
def test_a_consumer_holds_the_state_and_hears_of_imported_products_only(loaded, seed):
    chance, titles = random.Random(seed), [DRILL, KETTLE, PHONE, f"{KETTLE} steel", "Valdoro olive oil 750 ml"]

    def any_message():
        shop, other = chance.sample("abcdefg", 2)
        listed = offer(shop, chance.choice(titles), price=chance.choice([12, 120, 120]))
        return chance.choice(
            [listed, listed, listed, verdict(shop, other, chance.choice([True, False, None])), deletion(shop)]
        )

    load("catalog.db", sources(PRODUCTS))
    with open_matcher(Settings(closed=True), "catalog.db", loaded=loaded) as matcher:
        harness = Harness(matcher)
        for _ in range(30):
            harness.send(*(any_message() for _ in range(chance.randint(1, 5))))
            live = [each for each in harness.decisions.values() if each["outcome"] != "removed"]
            stored = {e["shop"]: (e["product_id"], e["outcome"] == "review") for e in matcher.catalog.assignments()}
            assert {each["shop"]: (each["product_id"], bool(each["review_id"])) for each in live} == stored
    assert '"p_' not in json.dumps(harness.events)
    assert [each["sequence"] for _, each in harness.events] == list(range(1, len(harness.events) + 1))
