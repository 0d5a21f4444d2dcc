import pytest
from support import ROOT

from offermatch.cli.reference import PAGES, brought_up_to_date


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_is_current(name):
    page = ROOT / "docs" / name
    assert page.read_text() == brought_up_to_date(page), "Run `python -m offermatch.cli.reference docs`."
