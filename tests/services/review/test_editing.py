"""Merges, moves and splits, their log, and undoing them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from support import DRILL, KETTLE, PHONE, Harness, offer, verdict, write_feed

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.domain.errors import EditRefused, Unavailable
from offermatch.services.feeds.files import Feed
from offermatch.services.maintenance.export_format import Sources
from offermatch.services.maintenance.importing import import_catalog
from offermatch.services.review.objections import Consent, Objection
from offermatch.services.review.recording import KeyReused, WriteKey
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from services.review.test_queue import doubt, queue_of

LIFT = Consent(lift="any")


@pytest.fixture
def editor(harness):
    harness.send(*(offer(shop, DRILL) for shop in "abc"), *(offer(shop, KETTLE) for shop in "de"), offer("f", PHONE))
    return queue_of(harness)


def products(editor, shops):
    return [editor.offers([f"{shop}/1"])[f"{shop}/1"].product_id for shop in shops]


def standing(editor):
    keys = [f"{shop}/1" for shop in "abcdef"]
    return {(*each.keys, each.same, each.reviewer) for each in editor.catalog.verdicts(keys)}


def logged(editor, *subjects):
    with edit_log(editor.catalog) as log:
        return log.about(subjects, 0, 100) if subjects else log.by(None, 0, 100)


def test_many_products_merge_in_one_edit_and_each_offer_moves_once(harness, editor):
    before, sent = products(editor, "fda"), len(harness.events)
    merged = editor.merge(before, "ann")
    assert (harness.shops(), merged.product_id) == ({"abcdef"}, before[2])
    assert sorted(each["shop"] for topic, each in harness.events[sent:] if topic == "decisions") == list("def")
    assert all(logged(editor, each) == [merged] for each in before)
    editor.undo("bob", edit_id=merged.edit_id)
    assert (harness.shops(), standing(editor)) == ({"abc", "de", "f"}, set())


def test_a_merge_across_a_conflict_needs_consent_and_then_takes_every_offer(harness):
    sizes = {"a": "32 GB", "b": "32 GB", "c": "256 GB", "d": "256 GB", "e": "64 GB"}
    harness.send(*(offer(shop, f"{PHONE} {size}") for shop, size in sizes.items()))
    editor = queue_of(harness)
    with pytest.raises(Objection) as objection:
        editor.merge(products(editor, "ac"), "ann", consent=Consent(conflicts=False))
    assert [{each.left, each.right} for each in objection.value.conflicts] == [{"32 GB", "256 GB"}]
    assert (harness.shops(), logged(editor)) == ({"ab", "cd", "e"}, [])
    editor.merge(products(editor, "ace"), "ann")
    assert harness.shops() == {"abcde"}


def test_a_move_takes_just_those_offers_and_shows_on_both_products(harness, editor):
    source, target = products(editor, "ad")
    moved = editor.move(["b/1", "f/1"], target, "ann")
    assert (harness.shops(), moved.product_id) == ({"ac", "bdef"}, products(editor, "d")[0])
    assert logged(editor, source) == logged(editor, target) == [moved]
    editor.undo("ann")
    assert harness.shops() == {"abc", "de", "f"}


@pytest.mark.parametrize("moves", [False, True])
def test_a_merged_product_stays_whole_when_the_offer_that_tied_it_leaves(harness, editor, moves):
    harness.send(offer("g", "Valdoro olive oil 750 ml"), verdict("a", "d", True), verdict("a", "f", True))
    before = standing(editor)
    assert harness.shops() == {"abcdef", "g"}
    if moves:
        editor.move(["a/1"], products(editor, "g")[0], "ann", consent=LIFT)
    else:
        editor.split(["a/1"], "ann", consent=LIFT)
    assert harness.shops() == ({"ag", "bcdef"} if moves else {"a", "bcdef", "g"})
    editor.undo("ann")
    assert (standing(editor), harness.shops()) == (before, {"abcdef", "g"})


def test_a_move_between_imported_products_keeps_their_ids():
    listed = [("drill", DRILL, "abc"), ("kettle", KETTLE, "de")]
    offers = write_feed(
        "o.jsonl", [offer(s, title) | {"product_id": own} for own, title, shops in listed for s in shops]
    )
    import_catalog(Settings(), "c.db", Sources([Feed.at(offers)], None, Path(offers)), print, print)
    with open_matcher(Settings(), "c.db") as matcher:
        editor = queue_of(Harness(matcher))
        editor.move(["b/1"], "kettle", "ann")
        assert products(editor, "abcde") == ["drill", "kettle", "drill", "kettle", "kettle"]
        editor.undo("ann")
        assert products(editor, "abcde") == ["drill", "drill", "drill", "kettle", "kettle"]


def test_only_the_verdicts_that_were_shown_are_lifted_and_undo_gives_them_back(harness, editor):
    harness.send(verdict("a", "b", True, "bob"), verdict("b", "c", True, "cy"))
    before = standing(editor)
    with pytest.raises(Objection) as objection:
        editor.split(["b/1"], "ann", consent=Consent(lift={("a/1", "b/1")}))
    assert [each.keys for each in objection.value.verdicts] == [("a/1", "b/1"), ("b/1", "c/1")]
    editor.split(["b/1"], "ann", consent=Consent(lift={each.keys for each in objection.value.verdicts}))
    assert harness.shops() == {"ac", "b", "de", "f"}
    editor.undo("ann")
    assert (standing(editor), harness.shops()) == (before, {"abc", "de", "f"})
    editor.undo("ann", edit_id=next(each.edit_id for each in logged(editor) if each.reviewer == "bob"))
    assert standing(editor) == {("b/1", "c/1", True, "cy")}


def test_a_preview_writes_nothing_and_says_what_the_undo_then_does(harness, editor):
    merged = editor.merge(products(editor, "ad"), "ann")
    editor.merge(products(editor, "af"), "cy")
    revision, [move] = editor.catalog.head().revision, editor.preview([merged], "bob").moves
    assert (move.keys, move.target_is_new, editor.catalog.head().revision) == (["d/1", "e/1"], True, revision)
    undo = editor.undo("bob", edit_id=merged.edit_id)
    assert ([each.keys for each in undo.moves], harness.shops()) == ([move.keys], {"abcf", "de"})
    with pytest.raises(EditRefused, match="undone already"):
        editor.undo("cy", edit_id=merged.edit_id)
    editor.undo("cy", edit_id=undo.edit_id)
    assert (harness.shops(), editor.edit(merged.edit_id).undone_by) == ({"abcdef"}, None)


def test_an_undo_leaves_a_verdict_that_somebody_else_has_given_since(harness, editor):
    first = editor.rule("a/1", "f/1", True, "ann")
    harness.send(verdict("a", "f", None, "bob"), verdict("a", "f", True, "bob"))
    editor.undo("ann", edit_id=first.edit_id)
    assert standing(editor) == {("a/1", "f/1", True, "bob")}


def test_an_undo_that_cannot_stand_changes_nothing(harness, editor):
    editor.rule("a/1", "b/1", True, "bob")
    split = editor.split(["b/1"], "ann", consent=LIFT)
    harness.send(verdict("a", "f", True, "cy"), verdict("b", "f", False, "cy"))
    before = standing(editor)
    with pytest.raises(EditRefused, match="contradicts"):
        editor.undo("ann")
    assert (standing(editor), editor.edit(split.edit_id).undone_by, harness.dead_letters) == (before, None, [])
    assert list(editor.undo_all("ann", 0, split.at, "ann").refused) == [split.edit_id]


def test_all_of_a_reviewers_edits_are_undone_and_no_others(harness, editor):
    harness.send(verdict("a", "f", True, "model:big"))
    editor.merge(products(editor, "ad"), "ann")
    editor.split(["e/1"], "ann", consent=LIFT)
    editor.add(offer("g", KETTLE), "ann")
    last = editor.split(["f/1"], "ann", consent=LIFT)
    assert editor.undo_all("ann", 0, last.at, "bob") == (4, {})
    assert (harness.shops(), standing(editor)) == ({"abcf", "de"}, {("a/1", "f/1", True, "model:big")})
    assert editor.undo_all("ann", 0, last.at, "bob") == (0, {})
    assert (editor.undo_all("model:big", 0, last.at, "bob").undone, standing(editor)) == (1, set())


def test_the_matchers_moves_show_on_the_product_that_they_leave(harness, editor):
    [source] = products(editor, "a")
    harness.send(offer("b", KETTLE))
    [entry] = logged(editor, source)
    assert (entry.reviewer, entry.moves[0].keys, entry.can_be_undone, logged(editor)) == ("", ["b/1"], False, [])


def test_a_key_makes_a_write_happen_once_even_side_by_side(harness, editor):
    editor.split(["a/1"], "ann")
    wanted, key = products(editor, "df"), WriteKey("k", "merge")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: editor.merge(wanted, "ann", key).edit_id, range(4)))) == 1
    assert editor.undo("ann", WriteKey("u")) == editor.undo("ann", WriteKey("u"))
    assert harness.shops() == {"a", "bc", "de", "f"}
    with pytest.raises(KeyReused):
        editor.split(["b/1"], "ann", WriteKey("k", "split"))
    assert editor.split(["b/1"], "bob", WriteKey("k", "split")).reviewer == "bob"


def test_a_crash_after_the_commit_does_not_let_a_retry_undo_a_second_step(harness, editor):
    editor.split(["a/1"], "ann")
    editor.merge(products(editor, "df"), "ann")
    with mock.patch.object(editor, "_leases", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        editor.undo("ann", WriteKey("u"))
    queue_of(harness).undo("ann", WriteKey("u"))
    assert harness.shops() == {"a", "bc", "de", "f"}


def test_a_write_that_failed_can_be_sent_again_with_its_key(harness, editor):
    outage = Unavailable("The catalog", "down", "Wait.")
    with mock.patch.object(editor.catalog, "commit", side_effect=outage), pytest.raises(Unavailable):
        editor.split(["a/1"], "ann", WriteKey("k"))
    editor.split(["a/1"], "ann", WriteKey("k"))
    assert (harness.shops(), len(logged(editor))) == ({"a", "bc", "de", "f"}, 1)


def test_candidates_for_one_product_are_leased_answered_and_undone_together(harness):
    harness.send(*doubt(DRILL, "a", "b"), offer("c", DRILL, price=2400))
    queue = queue_of(harness)
    first = queue.next("ann", candidates=9)
    group = {each.left.offer.shop: each.question_id for each in (first, *first.others)}
    assert (sorted(group), first.right.key) == (["b", "c"], "a/1")
    assert queue.next("bob") is None
    queue.answer({group["b"]: True, group["c"]: False}, "ann")
    assert (harness.shops(), len(standing(queue))) == ({"ab", "c"}, 2)
    again = queue.reopened(queue.undo("ann"), "ann")
    assert ({each.question_id for each in (again, *again.others)}, harness.shops()) == (set(group.values()), set("abc"))
