from offermatch.services.domain.offers import Offer


def test_the_tagger_is_spared_offers_that_state_their_brand_and_nothing_changes(loaded, monkeypatch):
    extractor, tag, tagged = loaded.extractor, loaded.extractor.tagger.tag, []
    title = "Samsung QE55Q7FNA 55 inch QLED smart TV"
    offers = [Offer("a", str(at), title, brand=brand) for at, brand in enumerate(["Zenda", None, "Unbranded", "LG"])]
    expected = list(map(extractor.read_tagged, offers, tag(offers)))
    monkeypatch.setattr(extractor.tagger, "tag", lambda some: tagged.extend(some) or tag(some))
    assert extractor.read(offers) == expected
    assert tagged == offers[1:3]
    assert [each.shown()["brand"] for each in expected] == ["zenda", "samsung", "samsung", "lg"]
