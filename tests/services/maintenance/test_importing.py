from contextlib import ExitStack
from pathlib import Path

import pytest
from catalog_support import listening, load, places, sources
from support import DRILL, KETTLE, PHONE, deletion, made_up_feed, offer, read_lines, run, verdict, write_feed

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance import importer
from offermatch.services.maintenance.exporting import export_catalog
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher


@pytest.fixture
def imported(location):
    """Imports, and opens the catalog."""
    with ExitStack() as stack:

        def start(policy="careful", **content):
            stack.close()
            start.counts, start.refused = load(location, sources(**content))
            return listening(stack.enter_context(open_matcher(Settings(policy=policy), location)))

        yield start


def test_a_product_with_no_offers_is_found_by_title_or_barcode_and_is_no_offer(imported):
    harness = imported(products={"D-1": {"title": DRILL}, "K-1": {"title": KETTLE, "gtin": "4012345000788"}})
    record = harness.products["D-1"]
    assert (record["status"], record["title"], record["offer_count"], record["shop_count"]) == ("live", DRILL, 0, 0)
    assert (harness.decisions, places(harness.catalog)) == ({}, {})

    drill, kettle = harness.send(offer("a", DRILL), offer("b", "Wasserkocher", gtin="4012345000788"))
    assert (drill["outcome"], drill["product_id"], kettle["candidates"][0]["product_id"]) == ("match", "D-1", "K-1")
    assert harness.products["D-1"]["offer_count"] == 1
    assert set(places(harness.catalog)) == {"a", "b"}


def test_offers_go_where_they_are_told_with_events(imported):
    harness = imported(offers=[("7", offer("a", DRILL)), ("7", offer("b", KETTLE)), (None, offer("c", DRILL))])
    assert imported.counts == {"offers": 2, "offers without an assignment": 1}
    assert [(each["outcome"], each["product_id"]) for each in harness.decisions.values()] == [
        ("new", "7"),
        ("match", "7"),
    ]
    assert harness.products["7"]["offer_count"] == 2
    assert {row["outcome"] for row in harness.catalog.assignments()} == {"match"}


@pytest.mark.parametrize("policy", ["careful", "best-guess"])
def test_second_thoughts_neither_merge_nor_split_imported_products(imported, policy):
    given = [("1", offer("a", DRILL)), ("2", offer("b", DRILL)), ("2", offer("c", KETTLE)), ("3", offer("d", KETTLE))]
    harness = imported(policy, offers=given)
    harness.send(offer("e", DRILL), offer("f", KETTLE))
    harness.send(offer("g", DRILL), offer("h", KETTLE))
    assert places(harness.catalog).items() >= {each["shop"]: own for own, each in given}.items()


def test_an_older_product_of_the_matcher_merges_into_an_imported_one(imported):
    harness = imported("best-guess")
    [first] = harness.send(offer("a", DRILL))
    harness = imported("best-guess", products={"D-1": {"title": DRILL}})
    harness.send(offer("b", DRILL))
    assert places(harness.catalog) == {"a": "D-1", "b": "D-1"}
    assert harness.products[first["product_id"]]["merged_into"] == "D-1"


@pytest.mark.parametrize("products", [{}, {"7": {"title": DRILL}}])
def test_it_stays_and_is_found_after_its_last_offer_goes(imported, products):
    harness = imported(products=products, offers=[("7", offer("a", DRILL))])
    harness.send(deletion("a"))
    assert (harness.products["7"]["status"], harness.products["7"]["offer_count"]) == ("live", 0)
    assert places(harness.catalog) == {}
    assert harness.send(offer("b", DRILL))[0]["product_id"] == "7"


def test_a_confirmed_offer_stays_until_it_becomes_another_item(imported):
    harness = imported(offers=[("7", offer("a", DRILL)), ("7", offer("b", KETTLE))])
    [reworded] = harness.send(offer("b", f"{KETTLE} cordless"))
    [replaced] = harness.send(offer("b", PHONE))
    assert (reworded["outcome"], reworded["product_id"]) == ("updated", "7")
    assert (replaced["outcome"], replaced["previous_product_id"]) == ("moved", "7")


def test_a_verdict_moves_an_offer_between_imported_products_and_ends_neither(imported):
    harness = imported(offers=[("1", offer("a", DRILL)), *(("2", offer(shop, KETTLE)) for shop in "bc")])
    harness.send(verdict("a", "b", True))
    assert places(harness.catalog) == dict.fromkeys("abc", "2")
    assert (harness.products["1"]["status"], harness.products["1"]["offer_count"]) == ("live", 0)


def test_in_a_split_the_id_stays_with_the_confirmed_offers(imported):
    harness = imported(offers=[("7", offer("a", KETTLE)), ("7", offer("b", DRILL))])
    harness.send(*(offer(shop, DRILL) for shop in "cde"), verdict("a", "c", True), verdict("a", "c", None))
    harness.send(verdict("a", "b", True), verdict("a", "b", None), verdict("a", "d", False))
    found = places(harness.catalog)
    assert (found["a"], found["b"]) == ("7", "7")
    assert found["d"] != "7"


def test_an_import_does_not_overrule_a_verdict(imported):
    imported().send(offer("a", DRILL), offer("b", DRILL), verdict("a", "b", False))
    harness = imported(offers=[("7", offer("a", DRILL)), ("7", offer("b", DRILL))])
    assert "apart from b/1" in imported.refused[0].detail
    assert len(set(places(harness.catalog).values())) == 2


def test_an_interrupted_import_carries_on(location, monkeypatch):
    monkeypatch.setattr(importer, "AT_ONCE", 10)
    given = sources({"x": {"title": DRILL}}, [(each["offer_id"], each) for each in made_up_feed(10)])

    def stop(text):
        if text.startswith("21"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(location, given, progress=stop)
    assert load(location, given)[0] == {"unchanged": 21, "offers": 10}
    with open_matcher(Settings(), location) as matcher:
        assert [topic for topic, _ in listening(matcher).events].count("decisions") == 30


def test_an_export_gives_the_same_catalog_and_the_same_next_decisions(location):
    feed, later = made_up_feed(12)[:24], made_up_feed(12)[24:]
    load(location, sources({"D-1": {"title": DRILL, "attributes": {"colour": "red"}}}, [("K", offer("k", KETTLE))]))
    with open_matcher(Settings(), location) as matcher:
        harness = listening(matcher)
        harness.send(*feed, offer("a", PHONE, price=500), offer("b", PHONE, price=5), offer("c", "Oak chair"))
        harness.send(offer("d", "Pine table"), offer("e", "Wool hat"), offer("f", "Tin cup"))
        harness.send(verdict("c", "d", True), verdict("c", "e", True), deletion("e", updated_at=9), deletion("f"))
    export_catalog(location, Path("export"))
    load("copy.db", "export")
    export_catalog("copy.db", Path("again"))
    for name in ("products", "offers", "assignments", "verdicts", "states"):
        lines = [sorted(Path(f"{folder}/{name}.jsonl").read_text().splitlines()) for folder in ("export", "again")]
        assert lines[0] == lines[1] != []

    later += [offer("e", "Wool hat", updated_at=8), offer("e", "Wool hat"), offer("g", DRILL), verdict("a", "b", True)]
    seen, chances = [], []
    for each in (location, "copy.db"):
        with open_matcher(Settings(), each) as matcher:
            records = {record.product_id: record for record in matcher.catalog.product_records()}
            for record in records.values():
                record.sequence, record.event_id = 0, ""
            counted = matcher.statistics.current().counts.tobytes(), matcher.catalog.shop_counts(["shop-0", "a"])
            decisions = listening(matcher).send(*later)
        known = [each["product_id"] if each["product_id"] in records else None for each in decisions]
        seen.append((records, known, [each["outcome"] for each in decisions], counted))
        chances.append([each.get("probability") for each in decisions])
        assert decisions[0]["sequence"] > harness.events[-1][1]["sequence"]
    assert seen[0] == seen[1]
    assert chances[0] == pytest.approx(chances[1], abs=0.01)  # the copy has no edges among its first offers
    assert {record.status for record in seen[0][0].values()} == {"live", "provisional", "merged", "removed"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,1,7\na,1,8", "line 3: an earlier line"), ("a,1,1.2E+12", "rounded"), ("a,1,", "product_id is empty")],
)
def test_bad_assignments_are_refused_before_anything_is_written(rows, cause):
    given = sources({"x": {"title": KETTLE}}, [("7", offer("a", DRILL))])
    given.assignments.write_text(f"shop,offer_id,product_id\n{rows}\n")
    with pytest.raises(OffermatchError, match=cause):
        load("catalog.db", given)
    assert not export_catalog("catalog.db", Path("export"))


def test_the_commands_name_what_is_wrong():
    Path("products.csv").write_text(f"title,brand\n{DRILL},Brandwerk\n")
    done = run("catalog", "import", "--products", "products.csv", "--catalog", "new/catalog.db", status=1)
    assert "line 2: it has no id" in done.stderr
    assert "no catalog at" in run("catalog", "export", "--catalog", "typo.db", "--out", "x", status=1).stderr

    load("catalog.db", sources(offers=[("7", offer("a", DRILL))]))
    export_catalog("catalog.db", Path("export"))
    assert read_lines("export/products.jsonl") == [{"product_id": "7", "title": DRILL}]
    write_feed("export/offers.jsonl", [])
    with pytest.raises(OffermatchError, match=r"offers\.jsonl is cut off"):
        load("copy.db", "export")
