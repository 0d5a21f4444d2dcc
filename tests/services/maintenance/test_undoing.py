"""Undoing a shop's changes since a time."""

import itertools
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, deletion, groups, invoke, offer, read_lines, write_feed

from offermatch.services.catalog import past_offers
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance import shops
from offermatch.services.maintenance.undoing import undo, undoings

_VERSIONS = st.tuples(
    st.sampled_from("12"),
    st.none()
    | st.fixed_dictionaries(
        {"title": st.sampled_from([DRILL, KETTLE]), "price": st.sampled_from([None, 5, 50])},
        optional={"url": st.just("https://shop.example/1"), "availability": st.just("sold out")},
    ),
)
_BATCHES = st.lists(st.lists(_VERSIONS, min_size=1, max_size=4), max_size=3)


@pytest.fixture
def guest(harness, location):
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        yield catalog


def test_whatever_a_shop_sends_its_offers_go_back_to_how_they_stood(harness, guest):
    names = (f"shop{number}" for number in itertools.count())

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(_BATCHES, _BATCHES)
    def send_and_undo(good, bad):
        def send(batches):
            for batch in batches:
                harness.send(*(offer(shop, offer_id=n, **each) if each else deletion(shop, n) for n, each in batch))
            return {key: each.offer for key, each in guest.offers([f"{shop}/1", f"{shop}/2"]).items()}

        shop = next(names)
        stood, since = send(good), time.time()
        send(bad)
        undo(harness.matcher, undoings(guest, shop, since))
        assert (send([]), list(undoings(guest, shop, since))) == (stood, [])

    send_and_undo()


def test_it_works_on_a_blocked_shop_and_leaves_what_is_newer_or_anothers(harness, guest):
    harness.send(*(offer("a", DRILL, n, price=50, updated_at=100) for n in "123"), offer("A", DRILL, price=50))
    since = time.time()
    harness.send(*(offer("a", DRILL, n, price=1, updated_at=900) for n in "123"), offer("A", DRILL, price=51))
    until = time.time()
    harness.send(offer("a", DRILL, "2", price=52))
    planned = list(undoings(guest, "a", since, until))
    harness.send(offer("a", DRILL, "3", price=53))
    shops.set_blocked(guest, "a", True)
    assert undo(harness.matcher, planned) == {"updated": 1, "stale": 1}
    prices = {key: each.offer.price for key, each in guest.offers(["a/1", "a/2", "a/3", "A/1"]).items()}
    assert prices == {"a/1": 50, "a/2": 52, "a/3": 53, "A/1": 51}
    shops.set_blocked(guest, "a", False)
    assert harness.send(offer("a", DRILL, price=49, updated_at=200))[-1]["price"] == 49, "the bad time is forgotten"


def test_a_time_that_is_no_longer_kept_is_refused(open_harness, location):
    since = time.time()
    open_harness().send(offer("a", DRILL), offer("a", PHONE, "2"))
    open_harness().send(offer("a", KETTLE))
    with closing(WholeCatalog.existing(location, guest=True)) as guest:
        with pytest.raises(OffermatchError, match="keeps 14 days"):
            undoings(guest, "a", since - 15 * 86_400)
        assert len(guest.rows(past_offers.past_offers.select())) == 1
        open_harness(price_history_days=0).send(deletion("a", "2"))
        open_harness(price_history_days=90).send(offer("b", DRILL))
        assert guest.rows(past_offers.past_offers.select()) == []
        with pytest.raises(OffermatchError, match="only from"):
            undoings(guest, "a", since)


def test_the_command_shows_its_steps_and_then_restores_the_products():
    good = [offer("a", DRILL, price=50), offer("a", KETTLE, "2"), offer("b", DRILL, price=51), offer("b", KETTLE, "2")]
    invoke("match", write_feed("good", good), "--out", "out")
    before, since = groups(read_lines("out/assignments.jsonl")), datetime.now(UTC).isoformat()
    bad = [offer("a", PHONE, price=5), deletion("a", "2"), offer("a", "Test product", "3")]
    invoke("match", write_feed("bad", bad), "--out", "out")
    command, decided = ("shop", "undo", "a", "--since", since, "--catalog", "out"), read_lines("out/decisions.jsonl")
    shown = " ".join(invoke(*command, "--dry-run").stdout.split())
    assert f"change a/1: title '{PHONE}' -> '{DRILL}'; price 5.0 -> 50.0" in shown
    assert f"restore a/2: {KETTLE} remove a/3: Test product Would undo 3 offers of a" in shown
    assert read_lines("out/decisions.jsonl") == decided
    assert "Undid 3 offers of a" in invoke(*command).stdout
    assert groups(read_lines("out/assignments.jsonl")) == before
    assert any("an operator undid" in "".join(each["warnings"]) for each in read_lines("out/decisions.jsonl"))
    assert "Undid 0 offers" in invoke(*command).stdout
