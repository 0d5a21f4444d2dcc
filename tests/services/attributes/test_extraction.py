import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import ean
from support import offer, run, write_feed

from offermatch.services.attributes.classifier import learn_cues
from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.gtins import sound_gtin
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer

VOCABULARY = Vocabulary()
EXTRACTOR = Extractor(VOCABULARY)
FRAGMENTS = st.sampled_from(
    [*"0123456789 x*-/.,+\"'&;<>#½\0", "gb", "ml", "oz", "in", "pack of ", "for ", "size ", "er "]
)
TITLES = st.text() | st.lists(FRAGMENTS | st.characters(), max_size=25).map("".join)


def read(title, extractor=EXTRACTOR, **fields):
    return extractor.read([Offer("shop", "1", title, **fields)])[0]


@pytest.mark.parametrize(
    ("title", "attributes"),
    [
        ("SSD 1024GB", {"storage": "1 TB"}),
        ("Clé 64 Go noire", {"storage": "64 GB", "colour": "black"}),
        ("Phone 8/128GB 5G", {"storage": "128 GB, 8 GB"}),
        ("Card 95 MB/s", {"data rate": "95 MB/s"}),
        ("Oil 0,75 l", {"volume": "750 ml"}),
        ("Juice 1,500 ml", {"volume": "1.5 l"}),
        ("Flour 1.500 kg", {"weight": "1.5 kg"}),
        ("Tablets 200 mg", {"weight": "200 mg"}),
        ("Vitamin 25 µg", {"weight": "0.025 mg"}),
        ("Cola 6x330ml", {"pack": "6", "volume": "330 ml"}),
        ("Cola 330 ml × 6", {"pack": "6", "volume": "330 ml"}),
        ("Bulb 5 x 2-pack", {"pack": "10"}),
        ("3x Salt", {"pack": "3"}),
        ("Bougies, lot de 4", {"pack": "4"}),
        ("Blanket 50 x 60 cm", {"length": "500 mm, 600 mm"}),
        ('Valve 3/4"', {"inch size": "0.75 in"}),
        ("Fernseher 55 Zoll", {"inch size": "55 in"}),
        ("Shampoo 2 in 1", {}),
        ("Red Bull", {}),
        ("Disque 4 To", {"storage": "4 TB"}),
        ("USB 3 to HDMI", {}),
        ("Softgels 1,000IU", {"dose": "1000 IU"}),
        ("✅ Mug 💙", {}),
        ("Drill KX410T-B2", {"model": "KX410TB2"}),
        ("<b>Watch</b>&nbsp;pre-owned", {"condition": "used"}),
        ("Chaqueta mujer talla M roja", {"gender": "women", "size": "M", "colour": "red"}),
        ("Scarpe uomo ricondizionato", {"gender": "men", "condition": "refurbished"}),
        ("Żel 2 szt. ŻÓŁTY", {"count": "2", "colour": "yellow"}),
        ("Pouzdro černé", {"accessory": "case", "colour": "black"}),
        ("Camera with leather case", {"bundle": "case"}),
        ("Tab 9+", {"edition": "plus"}),
    ],
)
def test_normal_forms(title, attributes):
    assert read(title).shown() == attributes


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Mistrel dehumidifier", "**HOT DEAL** Mistrel dehumidifier - Free UK Delivery in 24h"),
        ("Allervan tablets 30 pcs", "Allervan 30 tablets"),
        ("Pils Flaschen 6er Pack", "Pils 6 Flaschen"),
        ("Tracker 2nd generation", "Tracker Gen 2"),
        ("Serum 0.5% 1000 I.E.", "<![CDATA[Serum 0,5 % 1.000 IE]]> - Next Day Delivery - In Stock"),
        ("Flag 28 x 40", "Flag 28x40"),
    ],
)
def test_titles_that_read_the_same(left, right):
    assert read(left).text == read(right).text


def test_the_title_outranks_fields_which_outrank_the_description():
    fields = {"Farbe": "Blau", "Capacity": "64GB", "EAN": "123", "Größe": "xl"}
    extraction = read("Player red", attributes=fields, description="Green, 32 GB, 250 ml", condition="NewCondition")
    assert extraction.attributes == {"colour": ("red",), "storage": ("64 GB",), "size": ("XL",), "condition": ("new",)}
    assert extraction.hints == {"volume": ("250 ml",)}


def test_a_description_that_lists_variants_says_nothing():
    assert read("Player", description="In 32 GB and 64 GB").shown() == {}


def test_brand_aliases_and_placeholders():
    assert [read("Printer", brand=brand).brand for brand in ("Hewlett-Packard", "HP", "Unbranded")] == [
        "hp",
        "hp",
        None,
    ]


@pytest.mark.parametrize(
    ("left", "right", "rules"),
    [
        ("Jam 16 oz", "Jam 454 g", []),
        ("Jam 200 g", "Jam 195 g", ["weight"]),
        ("Laptop 512GB", "Laptop 8GB 512GB", []),
        ("Laptop 16GB 512GB", "Laptop 8GB 512GB", ["storage"]),
        ("TV UE40H5000", "TV UE40H5000KXXU", []),
        ("TV UE40H5000", "TV UE40H5500", ["model"]),
        ("Pills 24 pcs", "24 coated pills", []),
        ("Mug", "Mug, set of 4", ["pack on one side"]),
        ("Logix G5 mouse", "Logix G5 SE mouse", ["edition on one side"]),
        ("Pixa 4 phone", "Case for Pixa 4", ["accessory on one side", "part on one side"]),
        ("Pixa 4 case", "Case for Pixa 4", []),
        ("Cleanix vacuum", "Brushes for Cleanix vacuum", ["made for"]),
        ("Autolux door mirror left", "Autolux door mirror right", ["wording"]),
        ("Pastorina penne rigate", "Pastorina penne rigate integrali", ["wording on one side"]),
        ("Corex i7-13700K tray processor", "Corex i7-13700KF tray processor", ["wording on one side"]),
        ("Klavix K8 keyboard QWERTZ", "Klavix K8 QWERTY keyboard", ["wording"]),
        ("Ovenna OV6200 microwave", "Ovenna OV6200 freestanding microwave", []),
        ("Adaptrix HDMI to VGA adapter", "Adaptrix VGA to HDMI adapter", ["wording"]),
        ("Mini PC 16GB RAM 32GB eMMC", "Mini PC 32GB RAM 16GB eMMC", ["wording"]),
        ("Lensora lenses -1.50", "Lensora lenses +1,5", ["signed number"]),
        ("Learn C in 30 days", "Learn C++ in 30 days", ["wording"]),
        ("Olivara olive oil extra virgin", "SALE -20% Olivara extra virgin olive oil", []),
        ("Autolux door mirror heated", "Autolux door mirror heatd", []),
    ],
)
def test_differences_from_either_side(left, right, rules):
    for pair in ((left, right), (right, left)):
        assert [each.rule for each in Contrast(VOCABULARY).between(*map(read, pair))[1]] == rules


@pytest.mark.parametrize(
    ("text", "gtin"),
    [
        ("095205842258", "00095205842258"),
        ("95205842258", "00095205842258"),
        ("'4006381000123", "04006381000123"),
        ("4006381000123.0", "04006381000123"),
        ("4 006381 000123", "04006381000123"),
        ("96385074", "00000096385074"),
        ("0-8044-2957-X", "09780804429573"),
    ],
)
def test_sound_barcodes(text, gtin):
    assert sound_gtin(text) == gtin


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("4,00638E+12", "scientific"),
        ("4006380000001", "rounded|check digit"),
        ("4006381000124", "check digit"),
        ("0000000000000", "placeholder"),
        ("1234567890128", "placeholder"),
        ("2860050040672", "inside one store"),
        ("412345000788", "inside one store|check digit"),
        ("n/a", "digits"),
        ("٤٠٠٦٣٨١٠٠٠١٢٣", "digits"),
    ],
)
def test_a_barcode_that_is_no_evidence_is_ignored_with_a_warning(text, why):
    with pytest.raises(ValueError, match=why):
        sound_gtin(text)
    extraction = read("Jam", gtin=text)
    assert (extraction.gtin, len(extraction.warnings)) == (None, 1)


@given(st.integers(10**6, 10**7 - 1), st.integers(0, 11), st.integers(1, 9))
def test_no_barcode_survives_one_wrong_digit(number, place, change):
    body = f"4012{number}1"
    typed = body[:place] + str((int(body[place]) + change) % 10) + body[place + 1 :]
    assert read("Jam", gtin=body + ean.calc_check_digit(body)).gtin
    assert not read("Jam", gtin=typed + ean.calc_check_digit(body)).gtin


@given(TITLES, TITLES, TITLES)
def test_any_offer_can_be_read_scored_and_stored(loaded, title, other, name):
    fields = {
        "brand": other,
        "mpn": other,
        "gtin": other,
        "description": title,
        "attributes": {name: title, "pack": other},
    }
    left, right = loaded.profiles([Offer("a", "1", title, **fields), Offer("b", "1", other, condition=title)])
    assert left.extraction.text.isascii()
    assert loaded.judge.contrast.between(left.extraction, left.extraction)[1] == []
    there, back = loaded.scorer.score([(left, right), (right, left)], loaded.statistics)
    assert there.log_odds == pytest.approx(back.log_odds, abs=1e-5)  # the network sums in single precision


def test_a_user_can_extend_the_vocabularies():
    Path("mine.toml").write_text(
        '[measures]\nbrightness = { units = { lm = 1 } }\n[units]\nlm = ["lumen"]\n[values.colour]\nblack = ["Zwart"]'
    )
    extractor = Extractor(Vocabulary([Path("mine.toml")]))
    assert read("Lamp 800 lumen zwart", extractor).shown() == {"brightness": "800 lm", "colour": "black"}


@pytest.mark.parametrize(
    "text",
    [
        '[units]\nlm = ["lumen"]',
        "[colours]",
        "= broken",
        "[measures]\nx = { units = {} }",
        "[measures]\nx = { units = { a = 0 } }",
    ],
)
def test_a_bad_vocabulary_is_an_error(text):
    Path("mine.toml").write_text(text)
    with pytest.raises(OffermatchError, match="vocabulary"):
        Vocabulary([Path("mine.toml")])


def test_fields_teach_a_catalogs_own_words_for_listed_values():
    names = {"midnight": "black", "starlight": "white"}
    taught = [
        read(f"Pixa {n} {word}", attributes={"Color": colour}) for n in range(10) for word, colour in names.items()
    ]
    cues = learn_cues(taught)
    assert cues == {"colour": names}
    assert read("Orbix midnight", Extractor(VOCABULARY, cues=cues)).hints == {"colour": ("black",)}


def test_extract_prints_each_offer_in_order_and_names_bad_lines():
    write_feed(
        "feed", [offer("a", "SanDisk Ultra 64GB microSDXC card", category="Cards"), b"bad", offer("b", "Mug", gtin="1")]
    )
    done = run("extract", "feed")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["attributes"]["storage"], first["attributes"]["brand"], first["category"]) == (
        "64 GB",
        "sandisk",
        "Cards",
    )
    assert {"name": "brand", "text": "SanDisk"} in first["spans"]
    assert second["warnings"] == ["gtin was ignored: it is not 8 to 14 digits"]
    assert "feed, line 2" in done.stderr
