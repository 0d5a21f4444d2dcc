"""Blocking, removing, replaying, rematching and republishing, beside the matcher that owns the catalog."""

import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from catalog_support import listening, load, sources
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, deletion, message, offer, read_lines, run, verdict, write_feed
from typer.testing import CliRunner

from offermatch.cli.main import app
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.fence import Fenced
from offermatch.services.catalog.selecting import Selection, selected, shop_states
from offermatch.services.domain.changes import Holds
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.validation import validate
from offermatch.services.ingest.change_detection import detect_changes
from offermatch.services.ingest.holding import Replayed
from offermatch.services.maintenance import shops
from offermatch.services.maintenance.opening import guest_matcher
from offermatch.services.maintenance.reindexing import reindex
from offermatch.services.maintenance.rematching import rematch
from offermatch.services.maintenance.worker_settings import note_worker_settings
from offermatch.services.runtime.settings import Settings


@pytest.fixture
def guest(harness, location):
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        yield catalog


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_a_block_holds_for_a_batch_in_flight_and_a_replay_overwrites_nothing_newer(harness, guest, location):
    harness.send(offer("bad", DRILL, price=50), offer("bad", KETTLE, "2"), offer("good", DRILL))
    in_flight = harness.matcher.prepare([message(offer("bad", DRILL, price=1)), message(offer("good", KETTLE, "2"))])
    assert shops.set_blocked(guest, "bad", True)
    assert [each["shop"] for each in harness.settle(in_flight)] == ["good"]
    harness.send(offer("bad", PHONE, "3", price=1), offer("bad", PHONE, "3", price=2), deletion("bad", "2"))
    assert [each["cause"] for each in harness.dead_letters] == ["blocked"] * 4
    with guest_matcher(Settings(), location) as matcher:
        with pytest.raises(OffermatchError, match="still blocked"):
            shops.replay_letters(guest, matcher, "bad")
        shops.set_blocked(guest, "bad", False)
        harness.send(offer("bad", DRILL, price=50))  # a repeat, and yet newer than the letter
        assert shops.replay_letters(guest, matcher, "bad") == {"new": 1, "removed": 1}
        assert not shops.replay_letters(guest, matcher, "bad")
    harness.send()
    assert [harness.decisions[f"bad/{each}"]["price"] for each in "13"] == [50, 2]
    assert (shop_states(guest), guest.head().holding) == ([], False)


def test_a_version_that_arrives_during_the_replay_wins_over_a_failed_letter(harness, guest, monkeypatch):
    harness.send(message(offer("a", DRILL, price=1), failure="it broke"))
    prepare = harness.matcher.prepare

    def overtaken(messages):
        prepared = prepare(messages)
        harness.settle(prepare([message(offer("a", DRILL, price=2))]))
        return prepared

    monkeypatch.setattr(harness.matcher, "prepare", overtaken)
    assert shops.replay_letters(guest, harness.matcher, "a") == {"stale": 1}
    assert guest.offers(["a/1"])["a/1"].offer.price == 2


@settings(max_examples=200)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 3), st.integers(1, 4)), max_size=6), st.booleans())
def test_blocking_and_replaying_end_as_if_the_shop_had_never_been_blocked(versions, timed):
    def end_of(steps):
        seen, letters = {}, {}

        def take(sent, blocked):
            work = detect_changes([(sent, validate(sent, 9))], 0, {}, seen, Holds({"a"} if blocked else (), letters))
            seen.update(work.seen)
            letters.update(work.held)

        for blocked, price, at in steps:
            take(message(offer("a", DRILL, price=price, updated_at=at if timed else None)), blocked)
        for held in filter(None, list(letters.values())):
            take(Replayed(held.message.value, held.message.origin, held_at=held.held_at), False)
        return {key: (each.offer, each.updated_at) for key, each in seen.items()}

    assert end_of(versions) == end_of([(False, *rest) for _, *rest in versions])


def test_removing_a_shop_leaves_the_others_and_their_products(harness, guest):
    harness.send(offer("a", DRILL), offer("a", KETTLE, "2"), offer("A", DRILL), offer("a/b", PHONE))
    assert (shops.remove_offers(guest, "a"), shops.remove_offers(guest, "a")) == (2, 0)
    harness.send()
    assert harness.shops() == {"A", "a/b"}
    assert sorted(each["offer_count"] for each in harness.products.values()) == [0, 1, 1]


def test_a_removed_shop_can_go_back_to_its_last_good_feed(harness, guest):
    good = offer("a", DRILL, updated_at="2020-01-01T00:00:00Z")
    harness.send(good, offer("a", "junk", updated_at="2020-01-04T00:00:00Z"))
    shops.remove_offers(guest, "a")
    assert harness.send(good)[-1]["outcome"] == "new"


def test_letters_are_selected_by_when_they_were_sent(harness, guest):
    shops.set_blocked(guest, "a", True)
    harness.send(*(message(offer("a", DRILL, str(sent_at)), sent_at=sent_at) for sent_at in (100.0, 300.0, 1e12)))
    assert [shops.discard_letters(guest, "a", until=each) for each in (200, 400, time.time())] == [1, 1, 1]


def test_a_reread_needs_the_workers_vocabulary(tmp_path):
    run("match", write_feed("feed", [offer("a", DRILL)]), "--out", "out")
    (tmp_path / "words.toml").write_text("")
    note_worker_settings(Settings(vocabulary=[tmp_path / "words.toml"]), "out/catalog.db")
    with pytest.raises(OffermatchError, match="their own vocabulary"):
        reindex(Settings(), "out/catalog.db", reread=True)
    assert reindex(Settings(), "out/catalog.db").reread is None
    assert reindex(Settings(vocabulary=[]), "out/catalog.db", reread=True).reread == 1


def test_a_selection_by_shop_category_and_time(harness, guest):
    harness.send(offer("a", DRILL, category="Home > Tools > Drills"), offer("b", KETTLE, category="Homeware"))
    between = time.time()
    harness.send(offer("c", PHONE), offer("a", f"{DRILL} kit", category="Home > Tools > Drills"))

    def found(**parts):
        return "".join(key[0] for key, _ in selected(guest, Selection(**parts)))

    assert (found(shops=("a", "c")), found(category="tools"), found(category="home>tools")) == ("ac", "a", "a")
    assert (found(since=between), found(until=between), found(shops=("c",), until=between)) == ("c", "ab", "")


def test_a_rematch_applies_other_rules_and_keeps_verdicts_and_imports(open_harness, location):
    black, white, lax = f"{PHONE} 128GB black", f"{PHONE} 128GB white", {"rules": {"colour": "ignored"}}
    load(location, sources({}, [("P-1", offer("x", f"{KETTLE} red")), ("P-1", offer("y", f"{KETTLE} blue"))]))
    harness = listening(open_harness(policy="best-guess", **lax).matcher)
    harness.send(offer("a", white), offer("b", black), offer("c", black), offer("d", DRILL), offer("e", DRILL))
    harness.send(
        offer("f", "Plain toaster"), offer("g", "Garden hose"), verdict("f", "g", True), verdict("d", "e", False)
    )
    assert harness.shops() == {"abc", "d", "e", "fg", "xy"}
    product_id = harness.decisions["a/1"]["product_id"]

    def moves(dry_run=False, **rules):
        with (
            closing(WholeCatalog.existing(location, guest=True)) as catalog,
            guest_matcher(Settings(policy="best-guess", **rules), location) as matcher,
        ):
            return [each.shop for done in rematch(catalog, matcher, Selection(), dry_run) for each in done.decisions]

    head = harness.catalog.head()
    assert (moves(dry_run=True), harness.catalog.head()) == (["a"], head)
    assert (moves(), moves()) == (["a"], [])
    harness.send()
    assert (harness.shops(), harness.decisions["b/1"]["product_id"]) == ({"a", "bc", "d", "e", "fg", "xy"}, product_id)
    parted = harness.decisions["a/1"]["product_id"]
    assert moves(**lax) == ["a"]
    harness.send()
    assert harness.products[parted]["merged_into"] == product_id


def test_a_repair_matches_as_the_workers_do_unless_told_otherwise(harness, guest, location):
    def replayed(shop, **named):
        harness.send(message(offer(shop, DRILL, price=12), failure="it broke"))
        with guest_matcher(Settings(**named), location) as matcher:
            return shops.replay_letters(guest, matcher, shop)

    harness.send(offer("a", DRILL, price=120))
    for workers in (Settings(), Settings(policy="best-guess", rules={"brand": "separates"})):
        note_worker_settings(workers, location)
    with pytest.raises(OffermatchError, match="their own rules, which"):
        replayed("b")
    assert replayed("b", rules={}, policy="careful") == {"review": 1}
    shops.remove_offers(guest, "b")
    assert replayed("c", rules={}) == {"match": 1}


def test_a_process_stops_when_its_catalog_goes_back(harness, guest):
    harness.send(offer("a", DRILL))
    guest.set_state(revision=0)
    with pytest.raises(Fenced, match="gone back"):
        harness.send(offer("b", DRILL))


def test_a_slip_at_the_keyboard_is_named_and_garbage_is_discarded_by_time(harness, guest, location):
    def said(*arguments):
        return CliRunner().invoke(app, [*arguments, "--catalog", location], catch_exceptions=False).output

    harness.send(offer("bad", DRILL))
    assert "no offer of Bad" in said("shop", "remove", "Bad")
    assert "no offer of Bad" in said("catalog", "rematch", "--shop", "Bad")
    with pytest.raises(OffermatchError, match="is not before"):
        said("catalog", "rematch", "--since", "2026-03-02", "--until", "2026-03-01")
    said("shop", "block", "bad")
    harness.send(offer("bad", KETTLE, "garbage"))
    fixed = datetime.now(UTC).isoformat()
    harness.send(offer("bad", PHONE, "sound"))
    assert "still held: 2" in said("shop", "unblock", "bad")
    assert "still held: 1" in said("shop", "replay", "bad", "--until", fixed, "--discard")
    assert "still held" not in said("shop", "replay", "bad")
    assert [key for key, _ in selected(guest, Selection())] == ["bad/1", "bad/sound"]


def test_the_commands_keep_a_folders_files_up_to_date():
    def match(*contents):
        command("match", str(write_feed("feed.jsonl", contents)), "--out", "out")

    def on_folder(*arguments):
        return command(*arguments, "--catalog", "out"), sorted(
            each["shop"] for each in read_lines("out/assignments.jsonl")
        )

    match(offer("a", DRILL), offer("b", DRILL))
    shutil.copy("out/catalog.db", "backup.db")
    on_folder("shop", "block", "b")
    match(offer("b", KETTLE, "2"))
    assert on_folder("shop", "list")[0].split()[-1] == "1"
    assert on_folder("shop", "remove", "b")[1] == ["a"]
    on_folder("shop", "unblock", "b")
    assert on_folder("shop", "replay", "b", "--since", "2999-01-01")[1] == ["a"]
    assert on_folder("shop", "replay", "b")[1] == ["a", "b"]
    assert "Of 1 offers judged, 0 would move" in on_folder("catalog", "rematch", "--shop", "b", "--dry-run")[0]

    shutil.copy("backup.db", "out/catalog.db")
    on_folder("catalog", "republish")
    events = sorted(read_lines("out/decisions.jsonl"), key=lambda each: each["sequence"])
    latest = {(each["shop"], each["offer_id"]): each["outcome"] for each in events}
    assert latest == {("a", "1"): "updated", ("b", "1"): "updated", ("b", "2"): "removed"}

    Path("out/catalog.db").rename("elsewhere.db")
    with pytest.raises(OffermatchError, match="no catalog"):
        on_folder("shop", "block", "b")
