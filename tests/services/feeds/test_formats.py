import json
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from feed_support import item, read, rss
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, groups, read_lines, run

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.formats import xml_items

ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:ns0="http://base.google.com/ns/1.0"><title>Volt</title>
<entry><id>tag:volt,1</id><ns0:id>k1</ns0:id><title>Kettle</title><summary>Glass</summary><updated>2020</updated>
<link rel="edit" href="https://volt.example/edit"/><link href="https://volt.example/k1?a=1&amp;copy=2"/>
<ns0:shipping><ns0:price>4.00 EUR</ns0:price></ns0:shipping><ns0:price>1.299,00 €</ns0:price><ns0:brand/>
<ns0:gtin>0012345678905</ns0:gtin><ns0:gtin>4006381333931</ns0:gtin><ns0:availability>in stock</ns0:availability>
<ns0:additional_image_link>https://i/1,2.jpg</ns0:additional_image_link>
<ns0:additional_image_link>https://i/3.jpg</ns0:additional_image_link><ns0:size>XL</ns0:size>
<ns0:product_detail><ns0:attribute_name>Power</ns0:attribute_name><ns0:attribute_value>2 kW</ns0:attribute_value>
</ns0:product_detail></entry></feed>"""
HEUREKA = """<?xml version="1.0" encoding="windows-1250"?><SHOP><SHOPITEM><ITEM_ID>1</ITEM_ID>
<PRODUCT>Žlutá konvice + dárek</PRODUCT><PRODUCTNAME><![CDATA[Žlutá konvice Default Title]]></PRODUCTNAME>
<PRICE>1000</PRICE><PRICE_VAT>1 210,50</PRICE_VAT><PRODUCTNO>KT-1</PRODUCTNO><ITEM_TYPE>bazar</ITEM_TYPE><EAN></EAN>
<PARAM><PARAM_NAME>Objem</PARAM_NAME><VAL>1,7 l</VAL></PARAM><DELIVERY_DATE>0</DELIVERY_DATE></SHOPITEM></SHOP>"""
SHOPIFY = """tee,Tee,<p>Soft</p>,Acme,TRUE,active,Size,S,Color,Red,'0012345678905,10.00,15.00,https://i/1,shopify,0
tee,,,,,,,M,,Red,,12.00,,https://i/2,shopify,4.0
tee,,,,,,,,,,,,,https://i/3,,
mug,Mug,,Acme,true,active,Title,Default Title,,,,5.00,,,,
old,Old,,Acme,true,draft,Size,S,,,,5.00,,,,
old,,,,,,,M,,,,5.00,,,,
lost,,,,,,,M,,,,5.00,,,,
"""
SHOPIFY_HEADERS = [
    "Handle,Title,Body (HTML),Vendor,Published,Status,Option1 Name,Option1 Value,Option2 Name,Option2 Value,"
    "Variant Barcode,Variant Price,Variant Compare At Price,Image Src,Variant Inventory Tracker,Variant Inventory Qty",
    "URL handle,Title,Description,Vendor,Published on online store,Status,Option1 name,Option1 value,Option2 name,"
    "Option2 value,Barcode,Price,Compare-at price,Product image URL,Inventory tracker,Inventory quantity",
]
WOOCOMMERCE = r"""ID,Type,SKU,Name,Published,Description,Date sale price ends,Sale price,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
9,variation,,Hoodie - Red,1,,2999-01-01 0:00:00,40,45,,hood,Color,Red,,
10,variable,hood,Hoodie,1,Warm\nand soft,,,,"Tops\, warm > Hoodies, Sale",,Color,"Red, Blue",Material,Wool
11,"variation, virtual",,,1,,2001-01-01 23:59:59,40,45,,id:10,Color,Blue,,
12,variable,,Draft,0,,,,,,,,,,
13,variation,,Draft - S,1,,,,5,,id:12,Size,S,,
14,grouped,,Set,1,,,,,,,,,,
15.0,simple,,'+Plus cap,1.0,,,,"9,5",Caps,,,,,
16,simple,,Hidden,'-1,,,,5,,,,,,
"""  # noqa: E501


def page(*documents):
    scripts = (each if isinstance(each, str) else json.dumps(each) for each in documents)
    blocks = "".join(f'<script type="application/ld+json">{each}</script>\n' for each in scripts)
    return f"<!doctype html><![odd]><script>var x = {{}}</script>\n{blocks}</html>"


def test_google_atom_gives_each_field():
    assert read(ATOM).offers == [
        {"shop": "volt", "offer_id": "k1", "title": "Kettle", "description": "Glass", "gtin": "0012345678905"}
        | {"price": 1299, "currency": "EUR", "availability": "in_stock", "url": "https://volt.example/k1?a=1&copy=2"}
        | {"image_url": "https://i/1,2.jpg", "image_urls": ["https://i/3.jpg"]}
        | {"attributes": {"Power": "2 kW", "size": "XL"}}
    ]


def test_google_tsv_gives_its_details():
    found = read("id\ttitle\tsale price\tprice\tproduct_detail\n1\tPot\t4 USD\t5 USD\tGeneral:Volume:2 l,:Lid:glass\n")
    assert found.column("price", "attributes") == [(4, {"Volume": "2 l", "Lid": "glass"})]


@pytest.mark.parametrize(
    ("sale", "period", "price"),
    [
        ("8.00", "", 8),
        ("8.00 EUR", "2001-02-24T13:00-0800/2999-02-28T15:30Z", 8),
        ("8.00 EUR", "2001-02-24/9999-12-31", 8),
        ("8.00 EUR", "2001-02-24/2001-02-28", 10),
        ("8.00 EUR", "2998-02-24/2999-02-28", 10),
        ("8.00 EUR", "soon", 10),
        ("0.00 EUR", "", 10),
        ("2 for 1", "", 10),
    ],
)
def test_only_a_running_sale_wins(sale, period, price):
    fields = {"price": "10.00 EUR", "sale_price": sale, "sale_price_effective_date": period}
    more = "".join(f"<g:{name}>{value}</g:{name}>" for name, value in fields.items())
    assert read(rss(item(1, more=more))).column("price", "currency") == [(price, "EUR")]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("Black &amp;amp; Decker&#174;", "Black & Decker®"),
        ("AT&T&nbsp;phone < 5 cm\x0b", "AT&T phone < 5 cm"),
        ("One<br>two <b>bold", "One two bold"),
        ("<b>Big</b> pot", "Big pot"),
        ("<![CDATA[<p>Pot</p><style>p {}</style></item> &euro;5]]>", "Pot €5"),
        ("Cable &lt;2 m&gt; &lt;Blue&gt;<!-- </item> -->", "Cable <2 m> <Blue>"),
    ],
)
def test_entities_and_markup_do_no_harm(written, title):
    assert read(rss(item(1, written), item(2))).column("title") == [title, "Kettle"]


def test_entities_that_a_file_declares_stay_as_they_are():
    Path("secret").write_text("secret")
    declared = f'<!DOCTYPE rss [<!ENTITY a "aaa"><!ENTITY file SYSTEM "{Path("secret").absolute().as_uri()}">]>'
    assert read(rss(item(1, "Pot &a; &file;"), prologue=declared)).column("title") == ["Pot &a; &file;"]


def test_a_damaged_item_costs_only_itself():
    items = [item(1), "<g:id>2</g:id><title>Pot</titel>", "<title>No id</title>", item(4, "P@t"), item(5), item(6)]
    found = read(rss(*items).replace(item(5) + "</item>", item(5)).encode().replace(b"@", b"\xff"))
    assert found.column("offer_id") == ["1", "6"]
    causes = {3: "mismatched tag", 4: "offer_id is missing", 5: "not UTF-8", 6: "not well-formed"}
    assert [line for line, detail in found.bad if causes[line] in detail] == list(causes)


@settings(max_examples=40)
@given(st.lists(st.text("ab</>&]![-é", min_size=1, max_size=12), min_size=1, max_size=4), st.integers(1, 40))
def test_items_are_found_wherever_the_file_is_split_for_reading(links, chunk):
    feed = rss(*(item(at, more=f"<!-- <item> --><link>{escape(each)}</link>") for at, each in enumerate(links)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xml_items, "_CHUNK", chunk)
        found = read(feed.replace("</channel>", "<item><title><![CDATA[</rss>]]></title></item></channel>"))
    assert (found.column("url"), [line for line, _ in found.bad]) == (links, [len(links) + 2])


@settings(max_examples=40)
@given(st.integers(30, len(rss(item(1), item(2))) - 1))
def test_an_xml_feed_that_is_cut_anywhere_says_so(length):
    with pytest.raises(OffermatchError, match="cut off"):
        read(rss(item(1), item(2))[:length])


def test_heureka_gives_each_field_in_its_declared_encoding():
    assert read(HEUREKA.encode("cp1250"), currency=["CZK"]).offers == [
        {"shop": "volt", "offer_id": "1", "title": "Žlutá konvice", "mpn": "KT-1", "condition": "used"}
        | {"price": 1210.5, "currency": "CZK", "availability": "in_stock", "attributes": {"Objem": "1,7 l"}}
    ]


@pytest.mark.parametrize("header", SHOPIFY_HEADERS, ids=["older", "newer"])
def test_shopify_variants_inherit_from_their_product(header):
    found = read(f"{header}\n{SHOPIFY}")
    assert found.column("offer_id", "title", "description", "gtin", "price", "availability", "attributes") == [
        ("tee/S/Red", "Tee", "Soft", "0012345678905", 10, "out_of_stock", {"Size": "S", "Color": "Red"}),
        ("tee/M/Red", "Tee", "Soft", None, 12, "in_stock", {"Size": "M", "Color": "Red"}),
        ("mug", "Mug", None, None, 5, "in_stock", None),
    ]
    assert found.tally.passed_over == {"image only": 1, "unpublished": 2}
    assert [line for line, _ in found.bad] == [8]


def test_woocommerce_variations_find_their_parent_before_or_after_them():
    found = read(WOOCOMMERCE)
    assert found.column("offer_id", "title", "description", "category", "price", "attributes") == [
        ("11", "Hoodie", "Warm and soft", "Tops, warm > Hoodies", 45, {"Material": "Wool", "Color": "Blue"}),
        ("15", "+Plus cap", None, "Caps", 9.5, None),
        ("9", "Hoodie - Red", "Warm and soft", "Tops, warm > Hoodies", 40, {"Material": "Wool", "Color": "Red"}),
    ]
    assert found.tally.passed_over == {"parent of other rows": 3, "unpublished": 2}


def test_a_saved_page_gives_its_product_once():
    former = {"price": 20, "priceType": "https://schema.org/StrikethroughPrice"}
    offer = {"priceSpecification": [former, {"price": 3.351, "priceCurrency": "EUR"}]}
    offer |= {"availability": "https://schema.org/InStock", "itemCondition": "https://schema.org/UsedCondition"}
    product = {"@type": ["Product"], "name": "Pot &amp; lid", "sku": 7, "gtin13": "0012345678905", "offers": offer}
    product |= {"brand": {"@id": "#b"}, "image": [{"@type": "ImageObject", "url": "https://i/1"}]}
    product |= {"isRelatedTo": {"@type": "Product", "name": "Pan", "sku": "8"}}
    found = read(page({"@graph": [{"@id": "#b", "@type": "Brand", "name": "Acme"}, product]}, product, "{oops"))
    assert found.offers == [
        {"shop": "volt", "offer_id": "7", "title": "Pot & lid", "brand": "Acme", "gtin": "0012345678905"}
        | {"condition": "used", "price": 3.351, "currency": "EUR", "availability": "in_stock"}
        | {"image_url": "https://i/1"}
    ]
    assert [line for line, _ in found.bad] == [4]


def test_json_ld_variants_are_offers_of_their_own():
    group = {"@type": "ProductGroup", "@id": "#g", "name": "Tee", "sku": "tee", "brand": "Acme"}
    variants = [{"@type": "Product", "sku": size, "size": size, "offers": {"price": "5"}} for size in "SM"]
    offers = [{"sku": "a", "name": "Red", "price": 1}, {"sku": "b", "name": "Blue", "price": 2}]
    mug = {"@type": "Product", "name": "Mug", "sku": "a", "offers": {"@type": "AggregateOffer", "offers": offers}}
    documents = [group | {"hasVariant": variants[:1]}, variants[1] | {"isVariantOf": {"@id": "#g"}}, mug]
    for content in (page(*documents), json.dumps(documents, indent=1)):
        assert read(content).column("offer_id", "title", "brand", "price", "attributes") == [
            ("S", "Tee", "Acme", 5, {"size": "S"}),
            ("M", "Tee", "Acme", 5, {"size": "M"}),
            ("a", "Mug - Red", None, 1, None),
            ("b", "Mug - Blue", None, 2, None),
        ]


KEYS = ["@id", "name", "sku", "offers", "price", "hasVariant", "isVariantOf", "image", "additionalProperty", "url"]
NODES = st.recursive(
    st.sampled_from([None, True, 1.5, "a", "\ud800", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS), NODES))
def test_no_odd_json_ld_harms_the_next_product(odd):
    sound = {"@type": "Product", "name": "Pot", "sku": "pot", "offers": {"price": 1}}
    assert read(page(odd | {"@type": "Product"}, sound)).column("offer_id")[-1] == "pot"


@pytest.mark.parametrize(("text", "named"), [("<html><p>Hello", "no schema.org Product"), ("<a><b/></a>", "under <a>")])
def test_other_markup_is_refused(text, named):
    with pytest.raises(OffermatchError, match=named):
        read(text)


def test_convert_prints_offers_and_a_summary_even_from_a_pipe():
    done = run("convert", "a=/dev/stdin", input=rss(item(1, more="<g:price>3.350</g:price>"), item("")))
    assert json.loads(done.stdout) == {"shop": "a", "offer_id": "1", "title": "Kettle"}
    for said in ("line 2: price was dropped", "line 3: offer_id is missing", "1 offers read, 1 dropped, 1 repairs"):
        assert said in done.stderr


def test_match_takes_feeds_with_their_own_hints_and_keeps_what_came_before_a_cut():
    Path("mine.csv").write_text(f"Nr;Text;Price\n1;{DRILL};99,50\n2;Pan;5;6\n")
    Path("rival.xml").write_text(rss(item(7, DRILL, "<g:price>98</g:price>"), item(8))[:-30])
    hints = ["--map", "id=Nr", "--map", "mine:title=Text", "--currency", "EUR", "--currency", "rival:CHF"]
    assert (
        "rival.xml is cut off at line 3" in run("match", "mine.csv", "rival.xml", *hints, "--out", "o", status=1).stderr
    )
    assert groups(read_lines("o/assignments.jsonl")) == {frozenset({("mine", "1"), ("rival", "7")})}
    assert [each["currency"] for each in read_lines("o/decisions.jsonl")] == ["EUR", "CHF"]
    assert [(each["origin"]["line"], each["cause"], each["detail"]) for each in read_lines("o/dead-letters.jsonl")] == [
        (3, "bad_value", "it has 4 cells, and the header 3"),
        (3, "bad_value", "the file ends before </rss>"),
    ]


def test_two_files_of_one_name_do_not_become_one_shop():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "feed.xml").write_text(rss(item(1)))
    assert "SHOP=PATH" in run("convert", "a/feed.xml", "b/feed.xml", status=1).stderr.splitlines()[-1]


def test_json_ld_variants_that_share_a_sku_are_all_kept():
    sizes = [{"@type": "Product", "sku": "T", "size": size, "offers": {"price": 5}} for size in "SM"]
    colours = [{"sku": "M", "name": name, "price": price} for name, price in (("Red", 1), ("Blue", 2))]
    currencies = [{"sku": "P", "price": 3, "priceCurrency": each} for each in ("EUR", "USD")]
    products = [
        {"@type": "Product", "name": "Mug", "offers": colours},
        {"@type": "Product", "name": "Pot", "offers": currencies},
    ]
    found = read(page({"@type": "ProductGroup", "name": "Tee", "hasVariant": sizes}, *products, products[0]))
    assert found.column("title", "price") == [("Tee", 5), ("Tee", 5), ("Mug - Red", 1), ("Mug - Blue", 2), ("Pot", 3)]
    assert len(set(found.column("offer_id"))) == 5


def test_json_ld_s_price_for_a_litre_is_not_the_bottle_s():
    prices = [{"price": 20, "referenceQuantity": {"value": 1, "unitCode": "LTR"}}, {"price": 5}]
    assert read(page({"@type": "Product", "name": "Oil", "offers": {"priceSpecification": prices}})).column(
        "price"
    ) == [5]
