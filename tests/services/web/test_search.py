"""Search, on both databases' full-text indexes."""

import re
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, RELEASED, deletion, offer, read_lines
from web_support import served

from offermatch.services.catalog.browsing import Browsing
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.search_index import Listing
from offermatch.services.web import search, search_terms

IN_OTHER_SCRIPTS = {
    "蓝月亮深层洁净洗衣液500ml": ("洗衣液", "月亮 500 ml", "液", "净"),
    "ソニーワイヤレスイヤホン 黒": ("イヤホン", "ｲﾔﾎﾝ", "黒"),
    "삼성 무선청소기 제트": ("청소기", "삼성"),
    "น้ำยาซักผ้าสูตรเข้มข้น": ("ซักผ้า",),
    "Чайник электрический Ёлочка": ("ЧАЙНИК", "электр", "елочка", "chaynik"),
    "Καφετιέρα φίλτρου": ("ΚΑΦΕΤΙΕΡΑ", "φιλτ"),
    "שוקולד חלב 100 גרם": ("שוקולד", "שוקו"),
    "غسالة ملابس ٧ كيلو": ("غسالة", "7 كيلو"),
    "बासमती चावल": ("चावल",),
}


@pytest.fixture
def client(location):
    with served(location) as opened:
        yield opened


def found(client, words, **query):
    return [each["product_id"] for each in client.read("products", q=words, **query)["products"]]


def test_it_finds_by_words_barcode_and_ids_and_follows_changes(client, monkeypatch):
    monkeypatch.setattr(search, "PRODUCTS_AT_ONCE", 2)
    mug, kettles = "Crème mug für Tee", "Kettles of the world, a book"
    client.call("offers", [offer("a/b", DRILL, "sku 9", gtin="4012345000788"), offer("c", KETTLE), offer("d", mug)])
    client.call("offers", [offer("e", kettles), offer("f", KETTLE)])
    client.site.chores["search"].catch_up()
    for words in ("dx540t", "DRILL brandw", "dx-540 18 V", "04012345000788", "4 012345 000788", "sku 9", "a%2Fb/sku 9"):
        assert client.titles(words) == [DRILL], words
    assert client.titles("creme FÜR") == client.titles(client.product_of("d")) == [mug]
    assert client.titles("kettle") == [KETTLE, kettles]
    for words in ("drill kettle", "%_*", "54", 'drill" OR "mug', "drill' | 'mug", "NOT drill", "\\"):
        assert client.titles(words) == [], words
    pages = [client.read("products", count=3, page=number) for number in (1, 2)]
    assert [(len(each["products"]), each["more"]) for each in pages] == [(3, True), (1, False)]
    assert "There is no page 2." in client.get("/products?page=2").text
    client.call("offers", [deletion("e"), offer("d", PHONE)])
    assert (client.titles("kettle"), client.titles("mug"), client.titles("lumora")) == ([KETTLE], [], [PHONE])


def test_a_code_is_found_with_or_without_a_dash_between_its_letters(client):
    phone, headset = "Lumora phone SM-G991B", "Sonique headset WHCH520"
    client.call("offers", [offer("a", phone), offer("b", headset), offer("c", KETTLE, mpn="QX-ZB-7")])
    assert client.titles("smg991b") == client.titles("SM-G991B") == client.titles("g991b") == [phone]
    assert client.titles("WH-CH520") == client.titles("whch520") == [headset]
    assert client.titles("qxzb7") == [KETTLE]


def test_it_finds_words_in_every_script_and_titles_with_no_word(client):
    titles = [*IN_OTHER_SCRIPTS, "🎁 ★ 1", "🎁 ★", "A & B &reg;"]
    client.call("offers", [offer(f"s{at}", title) for at, title in enumerate(titles)])
    for at, title in enumerate(titles):
        for words in (title, *IN_OTHER_SCRIPTS.get(title, ())):
            assert found(client, words)[:1] == [client.product_of(f"s{at}")], words
    assert found(client, "衣洗") == []


def test_every_member_counts_and_large_products_come_first(client, monkeypatch):
    monkeypatch.setattr(search_terms, "MOST_TERMS", 12)
    monkeypatch.setattr(search, "BEFORE_THE_TITLE", 1)
    client.call("offers", [offer(f"s{at}", DRILL, gtin="4012345000788") for at in range(12)])
    client.call("offers", [offer("a", "Drill"), *(offer(shop, "Masonry drill bits HX-220") for shop in "bc")])
    large, fragment, pair = map(client.product_of, ("s0", "a", "b"))
    assert [found(client, "dril", count=1, page=number) for number in (1, 2, 3)] == [[large], [pair], [fragment]]
    assert found(client, "drill") == [large, fragment, pair]
    # The last member is no representative, and its edit leaves the product's record alone.
    client.call("offers", offer("s11", DRILL, gtin="4012345000788", mpn="zq77"))
    assert found(client, "zq77") == [client.product_of("s11")] == [large]
    client.call("offers", offer("s11", DRILL, gtin="4012345000788"))
    assert found(client, "zq77") == []


def test_the_index_is_stored_ignores_prices_and_is_shared(harness, location):
    harness.send(offer("a", DRILL, price=100), offer("b", KETTLE))
    with closing(connect(location)) as database:
        index = Browsing(database).search_index
        overtaken = index.backlog(10)
        search.Search(harness.matcher.catalog, Browsing(database)).advance()
        index.replace(overtaken, {})
        harness.send(offer("a", DRILL, price=101))
        assert (len(overtaken.sizes), index.backlog(10).sizes) == (2, {})
        assert len(search.Search(harness.matcher.catalog, Browsing(database))("drill", 0, 5).products) == 1


def test_a_long_backlog_is_left_to_the_background_and_said(harness, location, monkeypatch):
    monkeypatch.setattr(search, "AWAITED", 1)
    harness.send(offer("a", DRILL), offer("b", KETTLE))
    with closing(connect(location)) as database:
        searching = search.Search(harness.matcher.catalog, Browsing(database))
        assert (searching("drill", 0, 5).products, searching.behind) == ([], True)
        searching.advance()
        assert (len(searching("drill", 0, 5).products), searching.behind) == (1, False)


def test_every_offer_of_a_released_catalog_is_found_by_its_title():
    shutil.copytree(RELEASED / "shipped", "out")
    with served("out/catalog.db") as client:
        for each in read_lines("out/assignments.jsonl"):
            title = client.read(f"offers/{each['shop']}/{each['offer_id']}")["offer"]["title"]
            assert each["product_id"] in found(client, title), title


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("aB01 &;+<洗衣液ผ้")))
def test_a_title_has_its_own_query_s_terms_and_none_needs_escaping(title):
    [document] = search_terms.documents([Listing("p", "shop/1", title, None, None, None)])["p"]
    assert {*search_terms.words(title, sought=True), search_terms.title_term(title)} <= set(document.split(" "))
    assert all(re.fullmatch("[a-z0-9\u0080-\U0010ffff]+", term) for term in document.split(" "))
