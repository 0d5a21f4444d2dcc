"""Each dialect that ships, on a small made-up file."""

import json

import pytest
from feed_support import MADE_UP, item, read, rss
from support import groups, read_lines, run

from offermatch.services.feeds.formats import xml_items


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("google-structured-title.tsv", [("A1", "Stride Shoes, Blue", 15, {"Product Type": "Digital player"})]),
        ("magento-special.csv", [("A1", "Norla desk lamp", 50, None), ("A2", "Norla floor lamp", 90, None)]),
        ("presta-unit.csv", [("1", "Orvo olive oil 250 ml", 5, None)]),
        ("woo-de.csv", [("11", "Hoodie - Rot", 45, {"Farbe": "Rot"})]),
        (
            "woo-fr.csv",
            [("11", "T-shirt Orvo - S", 15, {"Taille": "S"}), ("12", "T-shirt Orvo - M", 20, {"Taille": "M"})],
        ),
    ],
)
def test_a_made_up_feed_gives_what_a_buyer_can_buy_at_today_s_price(name, expected):
    found = read((MADE_UP / name).read_bytes().replace(b"2035", b"2935"))
    assert (found.column("offer_id", "title", "price", "attributes"), found.bad) == (expected, [])


def test_used_items_and_bundles_do_not_join_the_new_item():
    phone = ("Apple iPhone 15 128GB", "<g:gtin>0195949036064</g:gtin>")
    for shop, more in (("a", ""), ("b", "<g:is_bundle>no</g:is_bundle>"), ("c", "<g:is_bundle>yes</g:is_bundle>")):
        with open(f"{shop}.xml", "w") as file:
            file.write(rss(item(1, phone[0], phone[1] + more)))
    run("match", "a.xml", "b.xml", "c.xml", str(MADE_UP / "zbozi-used.xml"), "--out", "o")
    assert frozenset({("a", "1"), ("b", "1")}) in groups(read_lines("o/assignments.jsonl"))


def test_google_s_structured_title_in_xml():
    parts = "<g:digital_source_type>default</g:digital_source_type><g:content>Pot</g:content>"
    assert read(rss(f"<g:id>1</g:id><g:structured_title>{parts}</g:structured_title>")).column("title") == ["Pot"]


@pytest.mark.parametrize(
    "header",
    [
        "ID;Tipo;SKU;Nombre;Publicado;Día en que termina el precio rebajado;Precio rebajado;Precio normal;Superior;Nombre del atributo 1;Valor(es) del atributo 1",  # noqa: E501
        "ID;Tipo;COD;Nome;Pubblicato;Termine data del prezzo di vendita;Prezzo in offerta;Prezzo di listino;Genitore;Attributo 1 nome;Attributo 1 valuta(e)",  # noqa: E501
        "ID;Tipo;SKU;Nome;Publicado;Data de preço promocional termina em;Preço promocional;Preço;Ascendente;Nome do atributo 1;Valores do atributo 1",  # noqa: E501
        "ID;Type;Artikelnummer;Naam;Gepubliceerd;Einddatum actieprijs;Actieprijs;Reguliere prijs;Hoofd;Naam eigenschap 1;Waarde eigenschap 1",  # noqa: E501
        "Identyfikator;Rodzaj;SKU;Nazwa;Opublikowano;Data zakończenia promocji;Cena promocyjna;Cena;Element nadrzędny;Nazwa atrybutu 1;Wartości atrybutu 1",  # noqa: E501
        "ID;Тип;Артикул;Имя;Опубликован;Дата окончания действия скидки;Акционная цена;Базовая цена;Родительский;Имя атрибута 1;Значение(-я) аттрибута(-ов) 1",  # noqa: E501
    ],
    ids=["es", "it", "pt", "nl", "pl", "ru"],
)
def test_woocommerce_in_other_languages(header):
    rows = [
        "1;variable;T;Tee;1;;;;;Size;S, M",
        "2;variation;;;1;2020-01-31;4;5;T;Size;S",
        "3;variation;;;1;;4;5;id:1;Size;M",
    ]
    found = read("\n".join([header, *rows, "4;simple;;Draft;-1;;;5;;;"]))
    assert found.column("offer_id", "title", "price", "attributes") == [
        ("2", "Tee", 5, {"Size": "S"}),
        ("3", "Tee", 4, {"Size": "M"}),
    ]


def test_magento():
    found = read("""sku,store_view_code,product_type,categories,name,product_online,price,special_price,special_price_to_date,is_in_stock,updated_at,additional_attributes
T-S,,simple,"Default Category/Men/Tops,Default Category",Tee-S,1,20,15,"1/31/68, 12:00 AM",1,1/2/20,"has_options=0,size=S,ean=4012345000788,fit=slim, short,tags=a|b"
T-S,de,simple,,Hemd,,,,,,,
T,,configurable,,Tee,1,20,,,1,,
K,,bundle,,Kit,1,,80,,1,,
O,,simple,,Old,2,5,,,0,,
""")  # noqa: E501
    assert found.offers == [
        {"shop": "volt", "offer_id": "T-S", "title": "Tee-S", "gtin": "4012345000788", "category": "Men > Tops"}
        | {"price": 15, "availability": "in_stock", "attributes": {"size": "S", "fit": "slim, short"}}
    ]
    assert found.tally.passed_over == {"another store view": 1, "parent of other rows": 2, "unpublished": 1}


PRESTASHOP = """Product ID;Active (0/1);Name *;{};Tax rules ID;On sale (0/1);Discount amount;Discount percent;Discount from (yyyy-mm-dd);Discount to (yyyy-mm-dd);Feature(Name:Value:Position)
1;1;Oil;100;1;0;;10;;;Volume:0,5 l:1,Origin:Crete:2
2;1;Pot;100;1;1;12;10;;;
3;1;Pan;100;1;1;12;;2013-06-01;2018-12-31;
4;1;Lid;100;1;1;12;;;;
5;1;Cup;100;0;1;12;;;;
6;0;Old;100;1;0;;;;;
"""  # noqa: E501


def test_prestashop_takes_off_the_discounts_that_it_can_work_out():
    assert read(PRESTASHOP.format("Price tax included")).column("price") == [90, 88, 100, 88, 88]
    found = read(PRESTASHOP.format("Price tax excluded"))
    assert found.column("price") == [90, 90, 100, None, 88]
    assert found.column("attributes")[0] == {"Volume": "0,5 l", "Origin": "Crete"}
    assert any("without tax" in each for each in found.tally.repairs)


def test_awin_keeps_each_size():
    header = (
        "aw_product_id,merchant_name,product_name,search_price,rrp_price,savings_percent,Fashion:size,product_GTIN\n"
    )
    found = read(header + "1,Orvo,Tee,9.0,12,25,S,4012345000788\n2,Orvo,Tee,9.0,12,25,M,\n")
    assert found.column("shop", "offer_id", "price", "gtin", "attributes") == [
        ("Orvo", "1", 9, "4012345000788", {"size": "S"}),
        ("Orvo", "2", 9, None, {"size": "M"}),
    ]


def test_idealo():
    text = "sku|title|price|basePrice|formerPrice|eans|hans|deliveryTime|conditionType\n1|Oil|5.00|20 €/l|6|4012345000788;4006381333931|A-1;A1|2 Tage|AS_NEW\n"  # noqa: E501
    assert read(text).column("price", "gtin", "mpn", "condition") == [(5, "4012345000788", "A-1", "used")]


def test_wix_older_and_newer():
    older = read("""handleId,fieldType,name,price,surcharge,visible,discountMode,discountValue,inventory,productOptionName1,productOptionDescription1
tee,Product,Tee,20.0,,true,PERCENT,10.0,InStock,Colour,#fff:White;#000:Black
tee,Variant,,,,true,,,4,,#fff:White
tee,Variant,,,5.0,true,,,0,,#000:Black
old,Product,Old,5,,false,,,,Size,S;M
old,Variant,,,,true,,,,,S
mug,Product,Mug,8,,true,AMOUNT,1.5,OutOfStock,Size,S;M
""")  # noqa: E501
    assert older.column("offer_id", "title", "price", "availability", "attributes") == [
        ("tee/White", "Tee", 18, "in_stock", {"Colour": "White"}),
        ("tee/Black", "Tee", 22.5, "out_of_stock", {"Colour": "Black"}),
        ("mug", "Mug", 6.5, "out_of_stock", None),
    ]
    newer = read("""handle,fieldType,name,price,strikethroughPrice,barcode,productOptionName1,productOptionChoices1
tee,PRODUCT,Tee,,,,Size,S;M
tee,MEDIA,,,,,,
tee,VARIANT,,9,12,4012345000788,Size,S
mug,PRODUCT,Mug,8,,,,
mug,MEDIA,,,,,,
""")
    assert newer.column("offer_id", "price", "gtin") == [("tee/S", 9, "4012345000788"), ("mug", 8, None)]


@pytest.mark.parametrize("shape", ["products", "array", "lines"])
def test_shopify_json(shape):
    variants = [
        {"id": 11, "title": "S / Red", "option1": "S", "option2": "Red", "price": "9.00", "available": True},
        {"id": 12, "title": "M / Red", "option1": "M", "option2": "Red", "price": "9.50", "available": False},
    ]
    tee = {"id": 1, "title": "Tee", "handle": "tee", "vendor": "Orvo", "variants": variants}
    tee |= {"options": [{"name": "Size"}, {"name": "Colour"}], "images": [{"src": "https://i/1"}]}
    products = [tee, tee | {"status": "draft"}]
    texts = {"products": json.dumps({"products": products}), "array": json.dumps(products, indent=2)}
    found = read(texts.get(shape) or "\n".join(map(json.dumps, products)))
    assert found.column("offer_id", "title", "brand", "price", "availability", "image_url", "attributes") == [
        ("11", "Tee", "Orvo", 9, "in_stock", "https://i/1", {"Size": "S", "Colour": "Red"}),
        ("12", "Tee", "Orvo", 9.5, "out_of_stock", "https://i/1", {"Size": "M", "Colour": "Red"}),
    ]


YML = """<?xml version="1.0" encoding="windows-1251"?><!DOCTYPE yml_catalog SYSTEM "shops.dtd">
<yml_catalog><shop><name>Вольт</name><categories><category id="1">Дом</category>
<category id="2" parentId="1">Чайники</category></categories><offers>
<offer id="1" type="vendor.model" available="false"><typePrefix>Чайник</typePrefix><vendor>Orvo</vendor>
<model>K-2</model>
<price>900</price><oldprice>1000</oldprice><currencyId>RUR</currencyId><categoryId>2</categoryId>
<barcode>4012345000788</barcode><picture>https://i/1</picture><picture>https://i/2</picture>
<param name="Объём" unit="л">1.7</param><condition type="preowned"><reason>Царапина</reason></condition></offer>
<offer id="2"><name>Кружка</name><price>200</price><discount>10%</discount><categoryId>9</categoryId></offer>
</offers></shop></yml_catalog>"""


def test_yml(monkeypatch):
    monkeypatch.setattr(xml_items, "_CHUNK", 50)
    assert read(YML.encode("cp1251")).offers == [
        {"shop": "volt", "offer_id": "1", "title": "Чайник Orvo K-2", "brand": "Orvo", "gtin": "4012345000788"}
        | {"category": "Дом > Чайники", "condition": "used", "price": 900, "currency": "RUB"}
        | {"availability": "out_of_stock", "image_url": "https://i/1", "image_urls": ["https://i/2"]}
        | {"attributes": {"Объём": "1.7 л"}},
        {"shop": "volt", "offer_id": "2", "title": "Кружка", "price": 180},
    ]


def test_prom_s_own_layout_is_not_taken_for_heureka():
    text = '<shop><items><item id="1"><name>Кружка</name><categoryId>1</categoryId><priceuah>20</priceuah></item></items></shop>'  # noqa: E501
    assert read(text).column("offer_id", "price") == [("1", 20)]


def test_ceneo():
    found = read("""<offers version="1"><group name="other"><o id="1" url="https://s/1" price="39.90" avail="1">
<name><![CDATA[Czajnik]]></name><imgs><main url="https://i/1"/></imgs><attrs><a name="Producent">Orvo</a>
<a name="EAN"><![CDATA[4012345000788]]></a><a name="Kod_producenta">K-2</a><a name="Kolor">Szary</a></attrs></o>
<!-- <o id="2" price="1"><name>Stary</name></o> --></group></offers>""")
    assert found.offers == [
        {"shop": "volt", "offer_id": "1", "title": "Czajnik", "brand": "Orvo", "gtin": "4012345000788", "mpn": "K-2"}
        | {"price": 39.9, "currency": "PLN", "availability": "in_stock", "url": "https://s/1"}
        | {"image_url": "https://i/1", "attributes": {"Kolor": "Szary"}}
    ]


def test_skroutz_gives_each_size_that_has_its_own_entry():
    found = read("""<store><products><product><id>1</id><name>Tee</name><price_with_vat>9</price_with_vat><size>S,M</size>
<ean>4006381333931</ean><variations><variation><variationid>1s</variationid><size>S</size><ean>4012345000788</ean></variation>
<variation><variationid>1m</variationid><size>M</size><price_with_vat>10</price_with_vat></variation></variations></product>
<product><id>2</id><name>Cap</name><price_with_vat>5</price_with_vat><size>S,M</size></product></products></store>""")  # noqa: E501
    assert found.column("offer_id", "title", "price", "gtin", "attributes") == [
        ("1s", "Tee", 9, "4012345000788", {"size": "S"}),
        ("1m", "Tee", 10, None, {"size": "M"}),
        ("2", "Cap", 5, None, None),
    ]


def test_zbozi_adds_the_tax_to_a_price_without_it():
    text = "<SHOP><SHOPITEM><PRODUCT>Konvice</PRODUCT><PRICE>100</PRICE><VAT>21</VAT></SHOPITEM></SHOP>"
    assert read(text, currency=["CZK"]).column("price", "currency") == [(121, "CZK")]


def test_a_1c_price_list_s_headings_are_no_offers():
    found = read("Номенклатура;Ед. изм.;Цена, руб.\nЧайники;;\nЧайник Orvo;шт;900\n")
    assert found.column("title", "price", "currency") == [("Чайник Orvo", 900, "RUB")]


@pytest.mark.parametrize(
    ("stock", "availability"),
    [("12", "in_stock"), ("5+", "in_stock"), ("Yes", "in_stock"), ("0", "out_of_stock"), ("-2", "out_of_stock")],
)
def test_a_plain_table_s_stock_column_gives_the_availability(stock, availability):
    table = f"title,Stock,availability\nKettle,{stock},\nLamp,{stock},preorder\nDesk,ask us,\n"
    assert read(table).column("availability") == [availability, "preorder", None]


@pytest.mark.parametrize("draft", ["-1", "'-1", "−1", "(1)", "-1.00"])
def test_a_woocommerce_draft_however_a_spreadsheet_writes_it(draft):
    table = f"ID,Type,Name,Published,Regular price\n1,simple,Kettle,1,5\n2,simple,Lamp,{draft},6\n"
    assert read(table).column("title") == ["Kettle"]
