"""A product's merged record."""

import random
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from catalog_support import load, sources
from hypothesis import given
from hypothesis import strategies as st
from support import Harness, deletion, offer

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.products import CanonicalRecord, ProductSummary
from offermatch.services.maintenance.exporting import export_catalog
from offermatch.services.records.provenance import sources_of
from offermatch.services.records.source_offers import SEATS, seat
from offermatch.services.records.titles import best_title
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

GOOD = "Brandwerk DX-540T Cordless Drill 18V"
POOR = [
    GOOD.upper(),
    GOOD.lower(),
    f"{GOOD}!!!",
    f"{GOOD} - Free Shipping Best Price",
    f"{GOOD} drill driver power drill cordless screwdriver tool home garden workshop gift",
    "Brandwerk DX-540T Cordless Dri",
    "Brandwerk DX-540T Cordless...",
    "Brandwerk DX-540T Cordless Drill (18V",
    "Brandwerk DX-540T",
]


@pytest.fixture
def open_imported(loaded):
    """Puts the offers in the product `own`, whatever they say."""

    def opened(offers, reference_offer=None):
        load(
            "catalog.db",
            sources({"own": reference_offer} if reference_offer else {}, [("own", each) for each in offers]),
        )
        return open_matcher(Settings(), "catalog.db", loaded=loaded)

    return opened


def record(harness):
    harness.send()
    [live] = [each for each in harness.products.values() if each["status"] == "live"]
    return live


@pytest.mark.parametrize(
    ("shops", "stating", "own", "kept"),
    [
        (10, 1, GOOD, True),
        (11, 1, GOOD, False),
        (20, 2, GOOD, True),
        (21, 2, GOOD, False),
        (21, 0, f"{GOOD} 64 g", True),
    ],
)
def test_an_attribute_needs_one_shop_in_ten_or_the_imported_record(open_imported, shops, stating, own, kept):
    offers = [offer(f"s{at}", f"{GOOD} 64 g" if at < stating else GOOD) for at in range(shops)]
    with open_imported(offers, {"title": own} if own != GOOD else None) as matcher:
        assert ("weight" in record(Harness(matcher))["attributes"]) == kept


@pytest.mark.parametrize("poor", POOR)
def test_a_poor_title_loses_even_from_first_place(loaded, poor):
    sources = loaded.profiles([Offer("a", "1", poor), Offer("b", "1", GOOD)])
    assert best_title(sources, "a/1").offer.title == best_title(sources[::-1], "a/1").offer.title == GOOD


@given(st.lists(st.integers(0, 2 * SEATS), min_size=1, max_size=80))
def test_a_panel_seats_as_many_shops_as_it_can_and_keeps_the_titles_source(shops):
    keys = [f"{shop}/{number}" for number, shop in enumerate(shops)]
    source = keys[:SEATS][-1]
    product = ProductSummary("own", CanonicalRecord(source, GOOD, None, None, None))
    for key in keys:
        seat(product, key)
    assert len(product.sources) == min(len(keys), SEATS)
    assert len({key.partition("/")[0] for key in product.sources}) == min(len(set(shops)), SEATS)
    assert source in product.sources


def test_the_record_follows_its_members(harness):
    harness.send(offer("a", GOOD.upper(), brand="BRANDWERK", category="Offers"))
    harness.send(offer("b", GOOD, brand="Brandwerk", category="Drills", image_url="https://b.example/1.jpg"))
    harness.send(offer("c", GOOD.lower(), category="drills"))
    shown = [record(harness)[name] for name in ("title", "brand", "category", "image_url")]
    assert shown == [GOOD, "Brandwerk", "Drills", "https://b.example/1.jpg"]
    harness.send(offer("b", GOOD, brand="Brandwerk", category="Drills", image_url="https://b.example/2.jpg"))
    assert record(harness)["image_url"] == "https://b.example/2.jpg"
    harness.send(deletion("b"))
    assert [record(harness)[name] for name in ("title", "brand", "image_url")] == [GOOD.lower(), "BRANDWERK", None]


def test_a_shop_counts_once_and_is_named_as_a_source(open_imported):
    loud = {"brand": "Drillo", "category": "Sale", "attributes": {"material": "steel"}}
    calm = {"brand": "Brandwerk", "category": "Drills", "attributes": {"material": "plastic"}}
    offers = [offer("loud", GOOD, str(n), **loud) for n in range(3 * SEATS)] + [offer(x, GOOD, **calm) for x in "bc"]
    with open_imported(offers) as matcher:
        shown = record(Harness(matcher))
        told = {each.name: each for each in sources_of(matcher.catalog, matcher.catalog.products(["own"])["own"])}
    assert (shown["brand"], shown["category"], shown["attributes"]["material"]) == ("Brandwerk", "Drills", "plastic")
    assert (told["material"].shops, told["material"].dissent) == (["b", "c"], {"steel": ["loud"]})
    assert (told["brand"].shops, told["title"].shops) == (["b", "c"], ["b", "c", "loud"])


def test_a_datasheet_wins_and_shops_fill_its_gaps(open_imported):
    said = {"brand": "Drillo", "category": "Drills", "attributes": {"material": "steel"}}
    own = {"title": "DX-540T", "brand": "Brandwerk", "attributes": {"material": "plastic"}}
    with open_imported([offer(f"shop-{n}", GOOD, **said) for n in range(SEATS + 2)], own) as matcher:
        shown = record(Harness(matcher))
        told = sources_of(matcher.catalog, matcher.catalog.products(["own"])["own"])
    assert (shown["title"], shown["brand"], shown["category"]) == ("DX-540T", "Brandwerk", "Drills")
    assert shown["attributes"]["material"] == "plastic"
    assert {each.name: each.reference_offer for each in told if not each.is_attribute} == {
        "title": True,
        "brand": True,
        "category": False,
    }


def test_ties_prices_and_descriptions_change_nothing(open_imported):
    def listing(shop, material, **more):
        title = GOOD if material == "steel" else "Brandwerk Cordless Drill DX-540T 18V"
        return offer(shop, title, attributes={"material": material}, category=material, **more)

    with open_imported([listing("a", "wood"), listing("b", "steel"), listing("c", "steel")]) as matcher:
        harness = Harness(matcher)
        before = record(harness)
        harness.send(deletion("c"))
        tied = record(harness)
        assert all(tied[name] == before[name] for name in ("title", "category", "attributes"))
        harness.send(listing("a", "wood", description="Good"), listing("b", "steel", description="Fine"))
        with mock.patch.object(ProductSummary, "record", side_effect=AssertionError("a price builds no record")):
            harness.send(listing("a", "wood", description="Good", price=5))
        assert record(harness) == tied
    export_catalog("catalog.db", Path("export"))
    load("copy.db", "export")
    with closing(WholeCatalog.existing("copy.db")) as copy:
        [restored] = copy.product_records()
    assert (restored.title, restored.category, restored.attributes) == (tied["title"], "steel", tied["attributes"])


def test_a_large_product_is_never_read_whole(open_imported):
    offers = [offer(f"shop-{n % 3}", GOOD if n else GOOD.upper(), str(n)) for n in range(300)]
    with open_imported(offers) as matcher:
        harness, catalog = Harness(matcher), matcher.catalog
        read, members = [], catalog.members
        with mock.patch.object(catalog, "members", lambda *asked: read.append(found := members(*asked)) or found):
            for key in random.Random(1).sample(catalog.products(["own"])["own"].sources, 4):
                harness.send(deletion(*key.split("/")))
        sources = catalog.products(["own"])["own"].sources
        assert 0 < max(map(len, read)) < 100
        assert len(catalog.offers(sources)) == SEATS
        assert record(harness)["title"] == GOOD
