"""Position, Changes and Gaps, in the workbook and as pages."""

import re
from pathlib import Path

import openpyxl
import pytest
from comparison_support import BOOK, OFFERS, answer, compare, pass_days, rows
from support import DRILL, KETTLE, PHONE, deletion, offer
from web_support import served

from offermatch.schemas.events import Reason
from offermatch.services.catalog.market_reader import Listed, OpenReview
from offermatch.services.comparison.gaps import gaps
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.pairs import doubtful
from offermatch.services.comparison.position import positions
from offermatch.services.comparison.stock import in_stock
from offermatch.services.pricing.currencies import Rates

TOASTER = "Tostino TX-410 toaster"
MARKET = [
    *(offer(shop, DRILL, price=price) for shop, price in (("mine", 100), ("a", 90), ("b", 104), ("c", 120))),
    offer("d", DRILL, price=80, availability="Nicht auf Lager", category="Drills"),
    *(offer(shop, KETTLE, "2", price=price) for shop, price in (("mine", 40), ("a", 40), ("b", 44))),
    offer("mine", PHONE, "3", price=500),
    *(offer(shop, TOASTER, "4", price=price) for shop, price in (("a", 30), ("b", 28))),
    offer("c", "Garden hose 20 m", "5", price=15),
]


def changes():
    return rows("Changes", "Change", "My id", "Shop", "Price before", "Price now")


def test_position_and_gaps(location):
    summary = compare(MARKET, catalog=location)
    assert summary.position == {"items": 3, "undercut": 1, "newly_undercut": 0, "changes": 0, "gaps": 1}
    names = ("My id", "Position", "Cheapest rival", "Lowest", "Median", "Highest", "My rank", "Price index", "Category")
    assert rows("Position", *names) == [
        ("1", "Between", "a", 90, 104, 120, 2, 96.2, "Drills"),
        ("2", "Cheapest", "a", 40, 42, 44, 1, 95.2, None),
        ("3", *[None] * 8),
    ]
    sheet = openpyxl.load_workbook(BOOK)["Position"]
    assert [sheet[cell].fill.fgColor.rgb for cell in ("D2", "D3")] == ["FFFFE9A8", "FFCDEBD3"]
    assert rows("Gaps", "Item", "Sold by", "Cheapest rival", "Lowest") == [(TOASTER, "a, b", "b", 28)]
    compare([offer("a", DRILL, price=95)], catalog=location)
    assert changes() == [("Price up", "1", "a", 90, 95)]


def test_changes_since_the_last_comparison(monkeypatch):
    compare(MARKET)
    compare([offer("b", KETTLE, "2", price=30), offer("c", DRILL, price=110), offer("e", KETTLE, "9")], reference=None)
    day = [
        *(offer("b", KETTLE, "2", price=38), offer("c", DRILL, price=120), deletion("e", "9"), deletion("a")),
        *(offer("b", DRILL, price=104, availability="sold out"), offer("e", PHONE, price=450)),
        *(offer("a", TOASTER, "4", price=25), offer("c", "Norla desk lamp", "5", price=20)),
    ]
    compare(day)
    expected = [
        ("No longer cheapest", "2", "b", 44, 38),
        ("No longer cheapest", "3", "e", None, 450),
        ("Price down", "2", "b", 44, 38),
        ("Out of stock", "1", "b", 104, 104),
        ("New offer", "3", "e", None, 450),
        ("Vanished", "1", "a", 90, None),
        ("Now cheapest", "1", "c", 120, 120),
        ("New offer", None, "c", None, 20),
        ("Vanished", None, "c", 15, None),
    ]
    assert changes() == expected
    compare(day)
    pass_days(monkeypatch, 1)
    compare()
    assert changes() == expected
    compare(day)
    assert changes() == []


def test_a_sure_match_with_a_far_lower_price_is_the_worst_undercut_until_it_is_answered():
    compare(OFFERS)
    assert rows("Position", "My item", "Lowest", "Note")[0] == (KETTLE, 4, "Far lower price, match not confirmed")
    assert "far from the usual" in rows("Doubtful pairs", "Reason")[0][0]
    answer("Doubtful pairs", "no")
    compare(verdicts=[BOOK])
    assert (KETTLE, None) in rows("Position", "My item", "Lowest")


class Stored:
    """A catalog in which b waits on a, and a on mine. Each shop's one offer is in a product of the shop's name."""

    def __init__(self, codes, verdicts=()):
        reasons = [Reason(code, code) for code in codes]
        self.reviews = lambda: [OpenReview("a/1", "mine", 0.95, reasons), OpenReview("b/1", "a", 0.95, reasons)]
        prices = {"mine": 40, "a": 20, "b": 4}
        self.offers = lambda: [Listed(shop, "1", KETTLE, price=at, product_id=shop) for shop, at in prices.items()]
        self.verdicts = lambda: dict.fromkeys(verdicts, (False, "ann"))


def test_a_rival_that_waits_on_another_rival_is_shown():
    market = Market(Stored(["price_outlier"]), "mine", Rates())
    assert [(each.theirs.shop, each.confidence) for each in doubtful(market)] == [("a", 0.95), ("b", 0.9025)]
    assert (positions(market)[0].spread.prices, gaps(market)) == ([4, 20], [])

    market = Market(Stored(["price_outlier", "difference"]), "mine", Rates())
    assert (len(doubtful(market)), positions(market)[0].spread) == (2, None)
    assert [each.note for each in gaps(market)] == ["Perhaps also at b. Perhaps my item 1"]

    market = Market(Stored(["price_outlier"], [("b/1", "mine/1")]), "mine", Rates())
    assert ([each.theirs.shop for each in doubtful(market)], positions(market)[0].spread.prices) == (["a"], [20])


@pytest.mark.parametrize(
    ("texts", "available"),
    [
        ([None, "in_stock", "In stock", "5", "Sofort lieferbar", "Disponible", "Dostępny", "В наличии"], True),
        (["out_of_stock", "https://schema.org/OutOfStock", "backorder", "0", "Nicht verfügbar", "Épuisé"], False),
        (["No disponible", "Niedostępny", "Není skladem", "Нет в наличии", "Διαθέσιμο κατόπιν παραγγελίας"], False),
    ],
)
def test_shops_words_for_stock(texts, available):
    assert [text for text in texts if in_stock(text) != available] == []


def test_the_pages_show_the_same():
    def cells(path, **query):
        body = client.get(path, params=query).text.partition("<tbody>")[2]
        return [" ".join(re.sub(r"<.*?>", " ", row).split()) for row in re.findall(r"(?s)<tr>.*?</tr>", body)]

    compare(MARKET)
    compare([offer("b", KETTLE, "2", price=38), offer("<i>", "<script>alert(1)</script>", url="javascript:x")])
    with served(str(Path("out/catalog.db"))) as client:
        assert cells("/position")[0] == f"{DRILL} 1 · Drills 100.00 Between +11.1% a 90.00 104.00 120.00 2 of 4 96"
        assert cells("/changes", q="KETTLE")[0] == f"{KETTLE} 2 No longer cheapest b 44.00 38.00 -13.6% 40.00"
        assert cells("/gaps") == [f"{TOASTER} a, b b 28.00 29.00 30.00"]
        assert not re.search("<script>|<i>|javascript:", client.get("/changes").text)
        assert len(cells("/position", shop="c")) == 2
        client.call("offers", [offer("c", TOASTER, "4", price=27)])
        assert len(cells("/position", shop="c")) == 3
        unknown = client.get("/gaps", params={"shop": "Mine"})
        assert (unknown.status_code, 'href="/gaps?shop=mine"' in unknown.text) == (404, True)


def test_entities_in_offer_messages_are_shown_as_characters():
    drill, toaster = f"{DRILL} &reg;", f"{TOASTER} &amp;amp; rack"
    fields = {"brand": "M&uuml;ller", "category": "Home &gt; R&D", "attributes": {"Finish": "Caf&#233;"}}
    drills = [offer(shop, drill, price=price) for shop, price in (("mine", 100), ("a", 90), ("b", 95))]
    compare([*drills, *(offer(shop, toaster, "4", price=30, **fields) for shop in "ab")])
    assert rows("Position", "My item", "Their item") == [(f"{DRILL} ®",) * 2]
    assert rows("Gaps", "Item", "Brand", "Category") == [(f"{TOASTER} & rack (Finish: Café)", "Müller", "Home > R&D")]
    compare([deletion("a"), deletion("b")], reference=None)
    compare([drills[2]])  # the same offer is back, so it has not changed
    assert rows("Changes", "Change", "Shop", "Offer") == [("Vanished", "a", f"{DRILL} ®")]


def test_the_run_says_whose_prices_could_not_be_compared():
    bare = [offer("bare", DRILL, price=80), offer("bare", PHONE, "3", price=450)]
    cause = "A price of bare names no currency: give --currency, or `currency` in the project file"
    assert compare([*OFFERS, *bare]).warnings == [
        f"A rival's price is left out for 2 of your items. {cause}.",
        "A rival's price is left out for 1 of your items. No rate between CZK and EUR: see --rates.",
    ]
    assert ("3", cause) in rows("Position", "My id", "Note")
    assert not compare([deletion("alza"), *({**each, "currency": "EUR"} for each in bare)]).warnings
