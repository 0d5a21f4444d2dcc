"""A brand that only other offers of the catalog state."""

import pytest
from support import offer

from offermatch.services.attributes.brands import with_catalog_brand
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Offer

EXTRACTOR = Extractor(Vocabulary())
TITLE = "Trail running vest with two flasks by Zorvan Peak"


def read(title, brand=None):
    return EXTRACTOR.read([Offer("shop", "1", title, brand=brand)])[0]


@pytest.mark.parametrize(
    ("title", "own", "stated", "shown"),
    [
        ("Vest by ZORVAN", None, ["Zorvan"], "zorvan"),
        ("Zorvan-Peak vest", None, ["Zorvan", "Zorvan Peak"], "zorvanpeak"),
        ("Kelmo flask for Zorvan vest", None, ["Zorvan", "Kelmo"], "kelmo"),
        ("Zorvanite vest", None, ["Zorvan"], None),
        ("Unbranded vest", None, ["Unbranded"], None),
        ("Flask for Zorvan vest", "Kelmo", ["Zorvan"], "kelmo"),
    ],
)
def test_the_first_stated_brand_in_the_title_is_shown(title, own, stated, shown):
    candidates = [read("Vest", brand) for brand in stated]
    for order in (candidates, candidates[::-1]):
        assert with_catalog_brand(read(title, own), order).shown().get("brand") == shown


@pytest.mark.parametrize("one_batch", [True, False])
def test_a_decision_shows_the_brand_that_an_earlier_offer_stated(harness, one_batch):
    offers = [offer("a", TITLE), offer("b", TITLE, brand="Zorvan Peak"), offer("c", TITLE)]
    decisions = harness.send(*offers) if one_batch else [each for one in offers for each in harness.send(one)]
    brands = {each["shop"]: each["attributes"].get("brand") for each in decisions}
    assert brands["a"] != brands["b"] == brands["c"] == "zorvanpeak"
