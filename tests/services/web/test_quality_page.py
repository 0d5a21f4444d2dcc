"""The Quality page, and its estimates for other thresholds."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, offer
from web_support import doubt, question_on, served

from offermatch.services.catalog.outcomes import Placed
from offermatch.services.clustering.policy import Policy
from offermatch.services.review.audit import audit_catalog
from offermatch.services.review.thresholds import outlooks
from offermatch.services.runtime.settings import Settings

CHANCES = st.floats(0, 1)
PLACED = st.builds(Placed, st.sampled_from(["match", "review", "new"]), st.none() | CHANCES, st.integers(1, 9))


def said(client, path):
    return " ".join(re.sub("<[^>]*>", " ", client.get(path).text).split())


def test_a_run_of_samples_alone_gives_the_count_and_shops_have_their_rates(location):
    with served(location) as client:
        assert "The catalog has no offers yet" in said(client, "/quality")
        pairs = [offer(shop, title, title) for shop in ("a/x", "b") for title in (DRILL, KETTLE)]
        client.call("offers", [*pairs, *doubt(PHONE, "b", "c")])
        audit_catalog(Settings(), location, 5, lambda _: None, 0)
        assert "Judge samples alone 2 pairs waiting" in said(client, "/quality")
        client.site.chores["queue"].catch_up()
        assert client.call("questions/next")["kind"] == "review"
        assert client.post("/api/questions/next?samples=true&shop=b").status_code == 409
        assert client.call("questions/next", samples=True)["probability"] == 1
        page = client.get("/review?samples=true").text
        for action in ("same", "different"):
            assert PHONE not in page
            form = {"question": question_on(page), "action": action}
            page = client.post("/review?samples=true", data=form, follow_redirects=True).text
        assert "No sampled pair is left" in page

        shown = said(client, "/quality")
        assert "1 of 2 sampled matches were right" in shown
        assert "b 3 1 33.3% 0 a/x 2 1 50.0% 0 c 1 0 0.0% 1" in shown
        assert "today 1 1 50.0% from 2" in shown
        assert "There is no page 2" in said(client, "/quality?page=2")
        match_at = client.site.matcher.judge.policy.match_at
        assert all(match_at <= chance < 1 for chance, _ in client.site.browsing.outcomes.answers("sample", 5))


def test_a_threshold_moves_offers_between_matches_and_the_queue():
    placed = [Placed("match", 0.99, 80), Placed("match", 0.92, 20), Placed("review", 0.85, 25)]
    placed += [Placed("review", 0.95, 5), Placed("new", 0.1, 500)]
    sampled, reviewed = [(0.99, True)] * 8 + [(0.92, True), (0.92, False)], [(0.85, True), (0.85, False), (0.5, False)]
    _, lower, today, higher, _ = outlooks(Policy(0.9, 0.4), placed, sampled, reviewed)
    assert lower == pytest.approx((0.81, 125, 5, (79.2 + 18.4 + 21.25) / 125, (90 + 12.5) / 125, 12))
    assert today == pytest.approx((0.9, 100, 30, 0.976, 0.9, 10))
    assert higher == pytest.approx((0.95, 80, 50, 0.99, 1.0, 8))
    assert outlooks(Policy(0.9, 0.4), placed, sampled, [])[1].measured is None


@given(st.lists(PLACED), st.floats(0.05, 1), st.booleans())
def test_a_higher_threshold_never_matches_more_and_loses_no_offer(placed, match_at, asks):
    rows = outlooks(Policy(match_at, match_at / 2 if asks else None), placed, [], [])
    assert [each.matches for each in rows] == sorted((each.matches for each in rows), reverse=True)
    assert len({each.reviews + each.matches * asks for each in rows}) == 1
