"""Whatever offers and verdicts follow an import, its products stay."""

import tempfile
from collections import Counter
from contextlib import chdir
from unittest import mock

from catalog_support import listening, load, places, sources
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, deletion, offer, verdict

from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher

SHOPS, TITLES = st.sampled_from("abcdef"), st.sampled_from([DRILL, f"{DRILL} now", KETTLE])
VERDICTS = st.builds(verdict, SHOPS, SHOPS, st.sampled_from([True, False, None]))
BATCHES = st.lists(st.lists(st.builds(offer, SHOPS, TITLES) | st.builds(deletion, SHOPS) | VERDICTS, max_size=6))
LOADED = LoadedModel.load(Settings(policy="best-guess"))


@settings(max_examples=30)
@given(
    st.dictionaries(st.sampled_from("12"), TITLES),
    st.dictionaries(SHOPS, st.tuples(st.sampled_from("123"), TITLES)),
    BATCHES,
)
def test_imported_products_outlast_everything(titles, members, batches):
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.object(LoadedModel, "load", return_value=LOADED),
    ):
        offers = [(own, offer(shop, title)) for shop, (own, title) in members.items()]
        load("db", sources({own: {"title": title} for own, title in titles.items()}, offers))
        ids, untouched = {*titles, *(own for own, _ in offers)}, {shop: own for shop, (own, _) in members.items()}
        with open_matcher(Settings(), "db") as matcher:
            harness, catalog = listening(matcher), matcher.catalog
            for batch in batches:
                harness.send(*batch)
                for each in batch:
                    for named in (each.get("left"), each.get("right")) if "same" in each else (each,):
                        untouched.pop(named["shop"], None)
                found = places(catalog)
                assert found.items() >= untouched.items()
                assert found == {
                    each["shop"]: own for each in harness.decisions.values() if (own := each["product_id"])
                }
                assert +Counter({own: each["offer_count"] for own, each in harness.products.items()}) == Counter(
                    found.values()
                )
                assert all(harness.products[own]["status"] in ("live", "provisional") for own in ids)
                assert {each.product_id for each in catalog.representatives_of(ids).values()} == ids
                assert all(
                    each.product_id == each.offer.offer_id for each in catalog.offers(["/1", "/2", "/3"]).values()
                )
                for each in catalog.verdicts([f"{shop}/1" for shop in found]):
                    left, right = (found.get(key[0]) for key in each.keys)
                    assert not (left and right) or (left == right) == each.same
