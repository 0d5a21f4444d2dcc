"""Changing an answer, and adding a match, in the workbook."""

from pathlib import Path

import openpyxl
import pytest
from comparison_support import BOOK, OFFERS, answer, compare, rows
from support import KETTLE, PHONE, offer

from offermatch.services.domain.errors import OffermatchError

LARGER = offer("gizmo", "Lumora Edge 8 smartphone", "a/1", price=480, url="https://gizmo.example/edge?utm_source=x")


def test_an_answer_can_be_changed_and_taken_back():
    compare(OFFERS)
    for sheet, text, standing, counts in (
        ("Doubtful pairs", "no", [("no",)], (2, 0)),
        ("Answers", "yes", [("yes",)], (3, 0)),
        ("Answers", "no", [("no",)], (2, 0)),
        ("Answers", "undo", [], None),
    ):
        answer(sheet, text)
        with pytest.raises(OffermatchError, match="answers that would be lost"):
            compare()
        summary = compare(verdicts=[BOOK])
        assert (set(summary.outcomes), rows("Answers", "Answer so far")) == ({"verdict"}, standing)
        assert counts in (None, (summary.comparison["matched"], summary.comparison["doubtful"]))


def test_unmatched_shows_the_nearest_offer_with_the_words_that_differ():
    compare([*OFFERS, LARGER])
    assert (PHONE, LARGER["title"]) in rows("Unmatched", "My item", "Nearest offer")
    titles = openpyxl.load_workbook(BOOK, rich_text=True)["Unmatched"]["B3:C3"][0]
    assert [[run.text for run in cell.value if getattr(run, "font", None)] for cell in titles] == [["7"], ["8"]]
    answer("Unmatched", "no", row=3)
    compare(verdicts=[BOOK])
    assert (PHONE, None) in rows("Unmatched", "My item", "Nearest offer")


@pytest.mark.parametrize(
    ("sheet", "row", "column", "text"),
    [
        ("Unmatched", 3, "Same?", "yes"),
        ("Unmatched", 3, "Same as", "gizmo/a/1"),
        ("Position", 4, "Same as", "http://www.gizmo.example/edge/?gclid=1#top"),
    ],
)
def test_a_missed_match_is_added(sheet, row, column, text):
    compare([*OFFERS, LARGER])
    answer(sheet, text, column=column, row=row)
    assert compare(verdicts=[BOOK]).outcomes == {"verdict": 1}
    assert (PHONE, "gizmo", 1) in rows("Prices", "My item", "Rival", "Confidence")


def test_answers_that_cannot_be_used_stop_the_run():
    compare(OFFERS)
    written = BOOK.read_bytes()
    for edits, cause in (
        ([("Position", "https://volt.example/other", "Same as", 2)], "row 2: no offer has the link"),
        ([("Position", "volt", "Same as", 3)], "row 3: 'volt' under Same as names no offer"),
        ([("Unmatched", "yes", "Same?", 3)], "row 3 shows no offer"),
        ([("Unmatched", "yes", "Same?", 2), ("Doubtful pairs", "no", "Same?", 2)], "give one pair two answers"),
    ):
        Path("book.xlsx").write_bytes(written)
        for sheet, text, column, row in edits:
            answer(sheet, text, "book.xlsx", column, row)
        with pytest.raises(OffermatchError, match=cause):
            compare([offer("volt", KETTLE, "2", price=5, currency="EUR")], [Path("book.xlsx")])
    compare()
    assert rows("Doubtful pairs", "Their price") == [(4,)]
