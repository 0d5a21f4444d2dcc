import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from offermatch.services.feeds import xlsx_sheets
from offermatch.services.feeds.xlsx import write_workbook
from offermatch.services.feeds.xlsx_sheets import Coloured, Column, Sheet

COLUMNS = [Column("Plain"), Column("Marked", wrapped=True), Column("Coloured"), Column("Link", links=True)]


def write(path, texts):
    with open(path, "wb") as file:
        rows = ([text, [(text, True)], Coloured(text, "red"), text] for text in texts)
        write_workbook(file, [Sheet("Some & more", COLUMNS, rows)])


@pytest.mark.parametrize(
    "text", ['=HYPERLINK("x")', "+1", "@A1", "#N/A", "javascript:alert(1)", "file:///x", "\\\\a\\b", "\x0b=1\uffff"]
)
def test_a_shops_text_is_no_formula_and_no_link(text):
    write("book.xlsx", [text, "HTTPS://b.example/1?a&b", "https://b.example/\uffff"])
    cells = [cell for sheet in openpyxl.load_workbook("book.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [cell.hyperlink.target for cell in cells if cell.hyperlink] == ["HTTPS://b.example/1?a&b"]
    assert {bool(cell.quotePrefix) for cell in cells[4:8]} == {text.lstrip()[0] in "=+@"}


@settings(max_examples=50)
@given(st.text(st.characters(exclude_categories=()), min_size=1) | st.sampled_from(["_x0041_", " <b>&amp; "]))
@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_any_text_gives_sound_xml_and_printable_text_comes_back(tmp_path_factory, text):
    write(path := tmp_path_factory.getbasetemp() / "book.xlsx", [text, f"https://a.example/{text}"])
    with zipfile.ZipFile(path) as archive:
        assert all(ElementTree.fromstring(archive.read(name)).tag for name in archive.namelist())
    if text.isprintable():
        assert CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()[1] == [text] * 4


def test_excels_limits_are_kept(monkeypatch):
    monkeypatch.setattr(xlsx_sheets, "MOST_LINKS", 2)
    write("book.xlsx", ["😀" * 40_000, *["https://a.example"] * 3])
    sheet = openpyxl.load_workbook("book.xlsx").active
    assert [bool(cell.hyperlink) for cell in sheet["D"][2:]] == [True, True, False]
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in sheet[2]) == 32_766
    assert sheet.row_dimensions[2].height < 409
