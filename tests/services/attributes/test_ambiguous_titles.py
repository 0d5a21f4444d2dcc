"""Extraction states only what a title says, and a conflict needs two values in one notation."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.vocabulary import SHIPPED, Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer

VOCABULARY = Vocabulary()
EXTRACTOR, CONTRAST = Extractor(VOCABULARY), Contrast(VOCABULARY)
FILES = {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(SHIPPED.glob("*.toml"))}


def read(title, extractor=EXTRACTOR, **fields):
    return extractor.read([Offer("shop", "1", title, **fields)])[0]


def rules(left, right):
    return [each.rule for each in CONTRAST.between(read(left), read(right))[1] if each.attribute != "wording"]


@pytest.mark.parametrize(
    ("title", "attributes"),
    [
        ("Xeon E-2126G", {"model": "E2126G"}),
        ("Processor E 2126G", {"model": "2126G"}),
        ("Ryzen 5 5600G", {"model": "5600G"}),
        ("Mainboard 2.5G LAN", {}),
        ("Desktop 2.5G switch", {}),
        ("Saffron 2.5G", {"weight": "2.5 g"}),
        ("Radeon Pulse 16G", {"storage": "16 GB"}),
        ("Oil 5W-30 1 l", {"volume": "1 l", "model": "5W30"}),
        ("Iron GC1026/30 g", {"model": "GC1026"}),
        ("Wedding ring 9ct", {}),
        ("Riesling 2023er", {}),
        ("Cable 480MBPS", {}),
        ("Wrench 10-60Nm", {}),
        ("Wiper 2015-2019", {}),
        ("Monitor 1920x1080", {}),
        ("Camera 16 3 MP", {}),
        ("Puzzle Age 8+", {}),
        ("Cream SPF50+", {"model": "SPF50"}),
        ("iPhone 8+", {"edition": "plus"}),
        ("Disk SATA III", {}),
        ("Kettle, never used", {}),
        ("Omega 3 pack of 2", {"pack": "2"}),
        ("Cola 6 pack of 12 oz", {"pack": "6", "weight": "340.194 g"}),
        ("Tea 18 pcs x 16 gram", {"count": "18", "weight": "16 g"}),
        ("Blade 7-1/4 in", {"inch size": "7.25 in"}),
        ("Blade 7¼ inch", {"inch size": "7.25 in"}),
        ("Coffee 40217-500 g", {"weight": "500 g", "model": "40217"}),
        ("Vitamin 3,000 µg", {"weight": "3 mg"}),
        ("Power bank 10 000 mAh", {"battery": "10 Ah"}),
        ("Card 2048MB", {"storage": "2 GB"}),
        ("Sneaker Größe 42⅔", {"size": "42 2/3"}),
        ("Lenses -03.00", {"signed number": "-3.00"}),
        ("Gofret 5'li", {"pack": "5"}),
        ("حليب ٩٠٠ جم", {"weight": "900 g"}),
        ("Сок 6х200мл", {"pack": "6", "volume": "200 ml"}),
        ("Шампунь 2 в 1", {}),
        ("Аккумулятор 6СТ", {}),
        ("Телефон Б/У", {"condition": "used"}),
        ("Bu telefon", {}),
        ("ΚΙΝΗΤΟ ΜΕΤΑΧΕΙΡΙΣΜΕΝΟ", {"condition": "used"}),
        ("二手苹果洗衣液500克装", {"condition": "used", "weight": "500 g"}),
        ("会员3个月", {}),
        ("ビール３５０ｍｌ×２４本", {"pack": "24", "volume": "350 ml"}),
        ("未開封品", {}),
        ("라면 120g 5개", {"weight": "120 g", "count": "5"}),
        ("בירה 330 מ''ל", {"volume": "330 ml"}),
        ("שמפו 2 ב-1", {}),
    ],
)
def test_only_what_the_title_says_is_read(title, attributes):
    assert read(title).shown() == attributes


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("Paste 2 x 75 ml", "Paste 150 ml", ["volume by hint", "pack on one side"]),
        ("Paste 2 x 75 ml", "Paste 2 x 150 ml", ["volume"]),
        ("Paste 2 x 75 ml", "Paste 100 ml", ["volume", "pack on one side"]),
        ("Wafer 5 x 36 g", "Wafer 180 g, 5 pack", ["weight by hint"]),
        ("Cola 6 x 330 ml", "Cola 6 x 2 l", ["volume"]),
        ("Wipes 3 x 56 ct", "Wipes 168 ct", ["count by hint", "pack on one side"]),
        ("Wipes 10 ct", "Wipes 100 ct", ["count"]),
        ("Memory 16GB (2x8GB)", "Memory 32GB (2x16GB)", ["storage"]),
        ("Cream 3.3 fl oz", "Cream 100 ml", ["volume by hint"]),
        ("Cream 3.3 fl oz", "Cream 3.4 fl oz", ["volume"]),
        ('Laptop 13"', 'Laptop 13.6"', ["inch size by hint"]),
        ('Laptop 13.3"', 'Laptop 13.6"', ["inch size"]),
        ('Phone 6"', 'Phone 6.5"', ["inch size"]),
        ("Fryer 110V", "Fryer 127V", ["voltage by hint"]),
        ("Fryer 110V", "Fryer 220V", ["voltage"]),
        ("Jacket size 52", "Jacket size L", ["size by hint"]),
        ("Shoe UK 8", "Shoe US 9", ["size by hint"]),
        ("Shoe UK 8", "Shoe size 9", ["size"]),
        ("Shoe EU 42", "Shoe size 43", ["size"]),
        ("Mouse Superlight II", "Mouse Superlight 2", []),
        ("Scanner 7+", "Scanner 7 Plus", []),
    ],
)
def test_two_notations_of_one_amount_are_no_conflict(left, right, expected):
    assert sorted(rules(left, right)) == sorted(rules(right, left)) == sorted(expected)


@given(st.integers(2, 24), st.integers(1, 180).map(lambda step: step * 5))
def test_a_pack_never_conflicts_with_its_total(pieces, each):
    assert "volume" not in rules(f"Juice {pieces} x {each} ml", f"Juice {pieces * each} ml")


@pytest.mark.parametrize("language", FILES)
def test_no_language_hides_the_units_or_conditions_of_another(language):
    for symbol, spellings in FILES[language].get("units", {}).items():
        for spelling in spellings:
            title = f"Thing 12{spelling}"
            assert read(title).attributes == read(f"Thing 12{symbol}").attributes != {}, title
    for condition, spellings in FILES[language].get("values", {}).get("condition", {}).items():
        for spelling in spellings:
            if spelling.startswith("condition "):
                found = read("Thing", condition=spelling.removeprefix("condition "))
            else:
                found = read(f"Thing {spelling}")
            assert found.shown().get("condition", "") == condition, spelling


def test_a_user_can_add_a_homograph():
    Path("mine.toml").write_text('[[homographs.m]]\nbeside = ["Cache"]\nmeans = "MB"')
    extractor = Extractor(Vocabulary([Path("mine.toml")]))
    assert [read(title, extractor).shown() for title in ("8M cache", "8M cable")] == [
        {"storage": "8 MB"},
        {"length": "8 m"},
    ]
    Path("mine.toml").write_text('[[homographs.m]]\nbeside = ["cache"]\nmeans = "parsec"')
    with pytest.raises(OffermatchError, match="unknown unit 'parsec'"):
        Vocabulary([Path("mine.toml")])
