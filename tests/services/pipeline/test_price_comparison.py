import shutil
from pathlib import Path

import openpyxl
import pytest
from comparison_support import BOOK, OFFERS, answer, compare, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, ROOT, deletion, offer, write_feed

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.pair_sheets import doubtful_sheet
from offermatch.services.comparison.pairs import Pair
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.feeds.answers import answers_in
from offermatch.services.feeds.xlsx import write_workbook


def test_prices_are_subtracted_only_in_one_currency_or_at_a_rate():
    assert compare(OFFERS).comparison == {"matched": 2, "doubtful": 1, "unmatched": 2}
    assert rows("Prices", "My id", "Rival", "Difference", "Difference %", "Note") == [
        ("007", "alza", None, None, "No rate between CZK and EUR: see --rates"),
        ("007", "volt", -10, -0.1, None),
    ]
    assert all(0.5 < confidence < 1 for (confidence,) in rows("Prices", "Confidence"))
    assert rows("Doubtful pairs", "My item", "Their price") == [(KETTLE, 4)]
    assert rows("Unmatched", "My item") == [(KETTLE,), (PHONE,)]
    Path("rates.toml").write_text("EUR = 1\nCZK = 25\n")
    compare(rates=Path("rates.toml"))
    assert rows("Prices", "Difference") == [(10,), (-10,)]


def test_a_doubt_about_my_own_offer_is_listed_too():
    assert compare(OFFERS[::-1]).comparison["doubtful"] == 1


@pytest.mark.parametrize(
    ("sheet", "text", "counts"),
    [("Doubtful pairs", " Yes ", (3, 0, 1)), ("Doubtful pairs", False, (2, 0, 2)), ("Prices", "no", None)],
)
def test_answers_are_read_back_and_never_overwritten(sheet, text, counts):
    compare(OFFERS)
    answer(sheet, text)
    with pytest.raises(OffermatchError, match="answers that would be lost"):
        compare()
    summary = compare(verdicts=[BOOK])
    assert summary.outcomes == {"verdict": 1}
    assert tuple(summary.comparison.values()) == counts if counts else ("alza",) not in rows("Prices", "Rival")


def test_what_a_person_added_to_the_workbook_is_kept():
    compare([each for each in OFFERS if each["currency"] == "EUR"])
    assert (compare().warnings, Path("out/edited").exists()) == ([], False)
    saved = []
    for note in ("call them", "call them again"):
        book = openpyxl.load_workbook(BOOK)
        book.create_sheet("Margins")["A1"] = "=Prices!D2*0.2"
        book["Prices"]["Z1"], book["Prices"]["Z2"] = "To do", note
        book.save(BOOK)
        saved.append(BOOK.read_bytes())
        [warning] = compare([offer("volt", DRILL, price=80 + len(saved), currency="EUR")]).warnings
        assert Path(warning.split()[-1]).read_bytes() == saved[-1]
        assert ("volt", 80 + len(saved)) in rows("Prices", "Rival", "Their price")
    assert not compare().warnings
    assert sorted(path.read_bytes() for path in Path("out/edited").iterdir()) == sorted(saved)


@pytest.mark.parametrize("form", ["workbook", "JSON lines"])
@pytest.mark.parametrize("removal", ["snapshot", "deletion"])
def test_an_answer_outlives_the_run_that_removes_its_offer(form, removal):
    compare(OFFERS)
    if form == "workbook":
        answer("Doubtful pairs", "yes", verdicts := BOOK)
    else:
        pair = {"left": {"shop": "mine", "offer_id": "1e3"}, "right": {"shop": "volt", "offer_id": "2"}}
        verdicts = write_feed("verdicts", [pair | {"same": True, "reviewer": "ann"}])
    feed = OFFERS[:-1] if removal == "snapshot" else [deletion("volt", "2")]
    outcomes = compare(feed, [verdicts], snapshot=removal == "snapshot").outcomes
    assert (outcomes["verdict"], outcomes["removed"], outcomes.get("dead_letter")) == (1, 1, None)
    assert (KETTLE,) in rows("Unmatched", "My item")
    compare(OFFERS)
    assert (KETTLE, 4, 1) in rows("Prices", "My item", "Their price", "Confidence")


def test_an_answer_does_not_bind_the_item_that_takes_its_offers_id():
    compare(OFFERS)
    answer("Doubtful pairs", "yes")
    compare([offer("volt", "Garden hose 20 m", "2", price=4, currency="EUR")], [BOOK])
    assert (KETTLE,) in rows("Unmatched", "My item")


def test_a_workbook_serves_a_new_catalog_too():
    compare(OFFERS)
    answer("Doubtful pairs", "yes")
    answered = BOOK.replace("answered.xlsx")
    shutil.rmtree("out")
    assert compare(OFFERS, [answered]).comparison == {"matched": 3, "doubtful": 0, "unmatched": 1}


@pytest.mark.parametrize("name", ["answered.xlsx", "answered-libreoffice.xlsx", "answered-libreoffice.ods"])
def test_a_workbook_that_a_spreadsheet_saved_is_read(name):
    """Each has one answer. Gnumeric 1.12 saved the first, from a workbook of release 0.1.0."""
    compare(OFFERS)
    summary = compare(verdicts=[Path(shutil.copy(ROOT / "tests/data" / name, "."))])
    assert summary.comparison == {"matched": 3, "doubtful": 0, "unmatched": 1}
    assert (KETTLE, 1) in rows("Prices", "My item", "Confidence")


def test_what_cannot_be_used_is_named():
    compare(OFFERS)
    with pytest.raises(OffermatchError, match="one of: alza, mine, volt"):
        compare(reference="Mine")
    answer("Doubtful pairs", "maybe")
    with pytest.raises(OffermatchError, match=r"Doubtful pairs\), row 2: the answer is 'maybe'"):
        compare(verdicts=[BOOK])


NAMES = st.text(min_size=1, max_size=9) | st.sampled_from([" 1 ", "_x0041_", "a:b", "50%/x"])


@settings(max_examples=20)
@given(NAMES, NAMES)
def test_any_ids_come_back(tmp_path_factory, shop, offer_id):
    path = tmp_path_factory.mktemp("book") / "book.xlsx"
    with path.open("wb") as file:
        pair = Pair(Listed(shop, offer_id, "a"), Listed("b", "1", "b"), 0.5, None, "", None)
        write_workbook(file, [doubtful_sheet([pair])])
    answer("Doubtful pairs", "no", path)
    assert answers_in(path) == [(2, offer_key(shop, offer_id), "b/1", False, False)]
