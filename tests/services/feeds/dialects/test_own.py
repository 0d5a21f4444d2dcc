"""Dialects that users write, and the ones that `convert` proposes."""

import json
from pathlib import Path

import pytest
from feed_support import item as google_item
from feed_support import read, rss
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.rows import NotUnderstood

GOODS = [("a1", 'Steel "Pro" kettle', "19.90", "4012345000788"), ("a2", "Glass jug", "7.50", "4006381333931")]
UNKNOWN = {
    "xml": "<export><meta><by>x</by></meta><list>"
    + "".join(
        f'<ware nr="{nr}"><texts><head>{text}</head></texts><ship><price>4.00</price></ship>'
        f'<cost cur="EUR">{price}</cost><pic>a</pic><pic>b</pic><bars>{code}</bars></ware>'
        for nr, text, price, code in GOODS
    )
    + "</list></export>",
    "xml of attributes": "<export>"
    + "".join(f"<ware nr='{a}' head='{b}' cost='{c}' bars='{d}'/>" for a, b, c, d in GOODS)
    + "</export>",
    "json": json.dumps(
        {"d": {"hits": [{"nr": a, "t": {"en": b}, "p": {"gross": c}, "bars": d} for a, b, c, d in GOODS]}}
    ),
    "json lines": "\n".join(json.dumps(dict(zip(("nr", "head", "cost", "bars"), each, strict=True))) for each in GOODS),
    "table": "Nr\tTermék\tBruttó ár\tVonalkód\n" + "".join("\t".join(each) + "\n" for each in GOODS),
}
UNKNOWN["xml under a known root"] = UNKNOWN["xml"].replace("export>", "shop>")


def dialect(text):
    Path("own.toml").write_text(text)
    return {"dialects": ["own.toml"]}


@pytest.mark.parametrize("kind", UNKNOWN)
def test_the_proposed_dialect_reads_the_file(kind):
    with pytest.raises(NotUnderstood) as refusal:
        read(UNKNOWN[kind])
    found = read(UNKNOWN[kind], **dialect(refusal.value.proposal))
    assert found.column("offer_id", "title", "price", "gtin") == [(a, b, float(c), d) for a, b, c, d in GOODS]


def test_convert_prints_a_proposal_that_the_dialect_flag_takes():
    Path("shop.xml").write_text(UNKNOWN["xml"])
    refused = run("convert", "shop.xml", status=1)
    Path("shop.toml").write_text(refused.stderr.rpartition("\n\n")[0])
    assert refused.stdout == ""
    assert len(run("convert", "shop.xml", "--dialect", "shop.toml").stdout.splitlines()) == 2


def test_the_example_in_the_docs_gives_what_they_say():
    page = (Path(__file__).parents[4] / "docs/dialects.md").read_text()
    feed, own, offer = (page.split(f"```{kind}\n")[1].partition("```")[0] for kind in ("xml", "toml", "json"))
    assert read(feed, **dialect(own)).offers == [json.loads(offer) | {"shop": "volt"}]


def test_a_dialect_may_extend_a_known_one():
    own = dialect('extends = "prestashop"\nrules = [{ set = { tax_rate = "21" } }]')
    table = "Product ID;Name *;Price tax excluded;Tax rules ID;Discount amount\n1;Oil;100;1;11\n"
    assert read(table, **own).column("price") == [110]


def test_among_several_feeds_a_dialect_takes_those_that_it_fits():
    dialect('items = "ware"\n[fields]\ntitle = "head"\noffer_id = "nr"\nprice = "cost"')
    Path("a").write_text(UNKNOWN["xml of attributes"])
    Path("b").write_text(rss(google_item(1)))
    assert list(read_offers(Feed.parse_all(["a", "b"], dialects=["own.toml"]), print)) == ["a/a1", "a/a2", "b/1"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[fields", "own.toml is not a valid dialect"),
        ('[fields]\ntitle = "a"\nprise = "b"', "prise is not a field"),
        ('item = "a"\n[fields]\ntitle = "a"', "unknown field `item`"),
        ('[fields]\nprice = "a"', "names no title"),
        ('extends = "../usual"', "not one of 1c, awin"),
        ('extends = "usual"\nrules = [{ when = { title = "(" }, skip = "x" }]', "unterminated"),
        ('extends = "usual"\nrules = [{ when = { stok = "0" }, skip = "x" }]', "stok is not a field"),
        ('[fields]\ntitle = "absent"', "lacks the title"),
    ],
)
def test_a_faulty_dialect_says_what_is_wrong(text, named):
    with pytest.raises(OffermatchError, match=named):
        read("name,price\nPot,5\n", **dialect(text))


KEYS = st.sampled_from(["", "id", "name", "price", "value", "attributes", "images", "variants", "options", "option1"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1.5, 10**30, "a", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=80)
@given(st.dictionaries(KEYS, VALUES), st.sampled_from([{}, {"handle": "", "variants": [], "option1": ""}]))
def test_no_odd_json_item_harms_the_next(odd, signs):
    found = read(json.dumps([{"id": "first", "title": "Pot", "price": 1} | signs, odd, {"id": "last", "title": "Pan"}]))
    assert found.column("offer_id")[-1] == "last"


@pytest.mark.parametrize("kind", UNKNOWN)
def test_a_dialect_that_misses_an_unknown_file_is_named_as_the_fault(kind):
    with pytest.raises(OffermatchError, match="does not fit the dialect"):
        read(UNKNOWN[kind], **dialect('items = "wore"\n[fields]\ntitle = "haed"'))


def test_an_attribute_s_key_needs_no_quotes():
    feed = '<all><ware nr="1" head="Jug" made="glass"><kind nr="1r" hue="red"/></ware></all>'
    own = """
        items = "ware"
        fields = { offer_id = "nr", title = "head", attributes.Material = "made" }
        [variants]
        path = "kind"
        inherits = ["title", "attributes.Material"]
        fields = { offer_id = "nr", attributes.Colour = "hue" }
    """
    assert read(feed, **dialect(own)).column("offer_id", "attributes") == [
        ("1r", {"Material": "glass", "Colour": "red"})
    ]


def test_a_misspelt_path_is_named_in_the_summary():
    Path("wares.xml").write_text(UNKNOWN["xml"])
    dialect('extends = "usual"\nitems = "ware"\n[fields]\nprice = "cost"\ntitle = "texts/head"\ngtin = "barz"')
    said = run("convert", "volt=wares.xml", "--dialect", "own.toml").stderr
    assert "no row has a value for gtin; check" in said


def test_the_proposal_takes_the_price_with_tax():
    ware = "<ware nr='{0}'><head>Steel kettle</head><preise><netto>10.00</netto><brutto>11.90</brutto></preise></ware>"
    feed = f"<export>{ware.format(1)}{ware.format(2)}</export>"
    with pytest.raises(NotUnderstood) as refusal:
        read(feed)
    assert read(feed, **dialect(refusal.value.proposal)).column("price") == [11.9, 11.9]
