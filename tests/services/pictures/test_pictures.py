"""Pictures on the path of a batch, by their hashes alone. test_picture_networks.py has the embeddings."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from picture_support import Shop, drawing, encoded
from support import DRILL, KETTLE, Harness, eventually, groups, message, offer, read_lines, server, write_feed

from offermatch.services.catalog.awaited import LEASE_SECONDS, MOST_ATTEMPTS
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import (
    ImageEmbedding,
    Offer,
    Profile,
    Scale,
    pack_vectors,
    with_picture,
    with_picture_of,
)
from offermatch.services.feeds.files import Feed
from offermatch.services.pictures import gallery
from offermatch.services.pipeline.file_run import match_files
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.image_embeddings import embedding_log_odds
from offermatch.services.scoring.scorer import with_evidence

VAGUE, OTHER_WORDS = "Linen summer dress with belt", "New fashion dress hot sale"
HASH = 0xBDC30E3E8D31C398


@pytest.fixture
def shop():
    with closing(Shop()) as started:
        yield started


@pytest.fixture
def hashing(tmp_path):
    options = {"image_network": "none", "image_allow": ["127.0.0.1"], "image_cache": tmp_path / "cache"}
    return {"images": True, "policy": "best-guess"} | options


def codes(decision):
    return {reason["code"] for reason in decision["reasons"]}


def run_feed(offers, **settings):
    match_files(Settings(**settings), [Feed.at(write_feed("feed.jsonl", offers))], out := Path("out"))
    return len(groups(read_lines(out / "assignments.jsonl"))), read_lines(out / "decisions.jsonl")


def test_nothing_is_fetched_until_asked_and_then_the_catalog_catches_up(shop, hashing, tmp_path):
    (tmp_path / "dress.png").write_bytes(encoded(drawing(1).resize((480, 400)), "PNG"))
    feed = [
        offer("a", VAGUE, image_url=shop.link("1.jpg")),
        offer("b", OTHER_WORDS, image_urls=["no.png", "dress.png"]),
    ]
    assert run_feed(feed, **hashing | {"images": False})[0] == 2
    assert not shop.asked
    products, decisions = run_feed(feed, **hashing)
    assert products == 1
    assert any("same_picture" in codes(each) for each in decisions if "reasons" in each)
    assert run_feed(feed, **hashing)[1] == decisions
    assert shop.asked == {"1.jpg": 1}
    feed[1]["description"] = "Light and airy"
    assert run_feed(feed, **hashing | {"images": False})[0] == 1  # the edited offer keeps its picture
    feed[1]["image_urls"] = [shop.link("2.jpg")]
    assert run_feed(feed, **hashing)[0] == 2


def test_the_same_feed_again_takes_pictures_that_were_allowed_added_or_replaced(shop, hashing, tmp_path, caplog):
    feed = [offer("a", VAGUE, image_url=shop.link("1.jpg")), offer("b", OTHER_WORDS, image_url="dress.jpg")]
    assert run_feed(feed, **hashing | {"image_allow": []})[0] == 2
    assert all(words in caplog.text for words in ("2 of 2 offers", "not public", "no such file"))
    decisions = run_feed(feed, **hashing)[1]
    assert run_feed(feed, **hashing)[1] == decisions  # the file is still missing, which is no news
    caplog.clear()
    for seed, products in ((1, 1), (2, 2)):
        (tmp_path / "dress.jpg").write_bytes(encoded(drawing(seed)))
        assert run_feed(feed, **hashing)[0] == products
    assert "not used" not in caplog.text
    assert shop.asked == {"1.jpg": 1}


def test_files_of_a_feed_that_is_not_given_keep_their_hash_under_another_network(hashing, tmp_path, monkeypatch):
    (tmp_path / "dress.jpg").write_bytes(encoded(drawing(1)))
    feed = [offer("a", VAGUE, image_url="dress.jpg"), offer("b", OTHER_WORDS, image_url="dress.jpg")]
    before = len(run_feed(feed, **hashing)[1])
    monkeypatch.setattr("offermatch.services.runtime.pictures.viewing.HASHES_ONLY", "another")
    products, decisions = run_feed([offer("z", DRILL)], **hashing)
    assert (products, len(decisions)) == (2, before + 1)
    products, decisions = run_feed(feed, **hashing)
    assert (products, len(decisions)) == (2, before + 3)


def test_a_mistyped_network_folder_is_named(hashing):
    with pytest.raises(OffermatchError, match=r"no folder \./absent"):
        run_feed([offer("a", DRILL)], **hashing | {"image_network": "./absent"})


def test_a_bad_picture_is_a_warning_and_a_message_names_no_file(open_harness, shop, hashing, tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(drawing(1)))
    shop.pages["cut.jpg"] = encoded(drawing(1))[:900]
    links = [str(tmp_path / "a.jpg"), "a.jpg", shop.link("cut.jpg")]
    harness = open_harness(**hashing)
    decisions = harness.send(*(offer(name, DRILL, image_url=link) for name, link in zip("abc", links, strict=True)))
    assert harness.shops() == {"abc"}
    for decision, cause in zip(decisions, ("only a feed file", "only a feed file", "cut off"), strict=True):
        assert cause in decision["warnings"][0]


@pytest.mark.parametrize("where", ["batch", "tail", "faiss"])
def test_a_near_hash_finds_a_candidate_whatever_its_title(where, hashing):
    settings = Settings(**hashing)
    first = [offer("a", KETTLE, image_phash=f"{HASH:x}"), offer("z", "Oak shelf")]
    second = offer("b", "xyzzy", image_phash=f"{HASH ^ 0x0101010100000101:x}")
    with open_matcher(settings, "catalog.db") as matcher:
        Harness(matcher).send(*first * (where != "batch"), index=where != "tail")
    with open_matcher(settings, "catalog.db") as matcher:
        head = matcher.catalog.head()
        assert matcher.index.reach(head)[1] == head.watermark == 2 * (where == "faiss")
        assert "similar_picture" in codes(Harness(matcher).send(*first * (where == "batch"), second)[-1])
    if where == "faiss":
        with open_matcher(Settings(), "catalog.db") as matcher:
            assert matcher.index.reach(matcher.catalog.head())[1] == 3


def test_a_placeholder_counts_for_nothing(open_harness, shop, hashing):
    harness, logo = open_harness(**hashing), shop.link("7.jpg")
    others = zip("wxyz", (DRILL, KETTLE, "Oak shelf", "Garden hose 20 m"), strict=True)
    harness.send(*(offer(name, title, image_url=logo) for name, title in others))
    decisions = harness.send(offer("a", VAGUE, image_url=logo), offer("b", OTHER_WORDS, image_url=logo))
    assert len(harness.shops()) == 6
    assert "same_picture" not in codes(decisions[-1])


def test_a_placeholders_first_holders_are_asked_about_or_parted_again(harness):
    def send(**titles):
        return harness.send(*(offer(shop, title, image_phash=f"{HASH:x}") for shop, title in titles.items()))

    send(a="Oak dining table extendable", b="Oak dining chair with cushion")
    assert harness.shops() == {"ab"}
    send(c="Garden hose reel", d="Espresso beans dark", e="Yoga mat", f="Bicycle pump")
    assert harness.shops() == set("abcdef")


def test_a_picture_alone_is_no_automatic_match(harness):
    titles = {"a": "Wasserkocher Edelstahl", "b": "Waterkoker edelstaal"}
    *_, second = harness.send(*(offer(shop, title, image_phash=f"{HASH:x}") for shop, title in titles.items()))
    assert second["outcome"] == "review"


def test_one_picture_for_two_sizes_joins_nothing(open_harness, shop, hashing):
    harness = open_harness(**hashing)
    harness.send(
        *(offer(name, f"Aquaro olive oil {size} ml", image_url=shop.link("1.jpg")) for name, size in ("a5", "b9"))
    )
    assert harness.shops() == {"a", "b"}


def test_what_looks_are_worth(loaded):
    [plain] = loaded.extractor.read([Offer("a", "1", DRILL)])

    def looking(phash, *vector, space="one"):
        return with_picture(
            plain, phash, ImageEmbedding(space, pack_vectors(np.array([vector]))[0], Scale(0.5, 20, -3, 8)), 1
        )

    own = looking(HASH, 1, 0)
    assert embedding_log_odds(own, looking(1, 1, 0)) == 8
    assert embedding_log_odds(own, looking(HASH, 1, 0)) == 3  # the hash gives the rest
    assert embedding_log_odds(own, looking(1, 0, 1)) == -3
    pair = [Profile(each, Offer(each, "1", DRILL), read, b"") for each, read in (("a", own), ("b", looking(1, 0, 1)))]
    assert [with_evidence([pair], [0.0], EvidenceWeights(), common)[0].embedding for common in ((), {1})] == [-3, 0]
    assert embedding_log_odds(own, looking(1, 0, 1, space="two")) == embedding_log_odds(own, plain) == 0
    by_density = [
        replace(own, embedding=replace(own.embedding, scale=Scale(0.5, 9, -3, 8, (10, 1, -0.1), 0.6), density=each))
        for each in (0, 0.9)
    ]
    assert [embedding_log_odds(each, looking(1, 1, 0)) for each in by_density] == pytest.approx([5, 2])
    doubting = replace(own, embedding=replace(own.embedding, scale=Scale(0.5, 20, -3, 8, vouched=2)))
    assert [embedding_log_odds(doubting, looking(1, 0, 1), text=each) for each in (1, 7)] == [-3, -8]
    assert embedding_log_odds(doubting, looking(1, 1, 0), text=7) == 8
    assert with_picture_of(own, plain) == own
    [given] = loaded.extractor.read([Offer("a", "1", DRILL, image_phash=f"{HASH:x}")])
    assert replace(own, embedding=None, seen=0) == given


class Worker:
    """A matcher that does not wait for pictures, with a clock of its own."""

    def __init__(self, harness, ahead=0.0):
        self.harness, self.late, self.ahead = harness, harness.matcher.late, ahead
        self.late.viewer.patience, self.late.clock = 0, lambda: time.time() + self.ahead

    def look_again(self, count):
        messages = []
        eventually(lambda: messages.extend(self.late.arrived(100)) or len(messages) >= count, 20)
        return messages


def dresses(shop):
    return [offer(name, title, image_url=shop.link("1.jpg")) for name, title in (("a", VAGUE), ("b", OTHER_WORDS))]


@pytest.mark.parametrize("restart", [False, True])
def test_a_late_picture_is_looked_at_when_it_comes(open_harness, shop, hashing, restart):
    worker = Worker(open_harness(**hashing))
    shop.open.clear()
    worker.harness.send(*dresses(shop))
    assert worker.harness.shops() == {"a", "b"}
    assert not worker.late.arrived(100)
    if restart:
        worker.late.viewer.gallery.close()
        worker = Worker(open_harness(**hashing), ahead=LEASE_SECONDS)
    shop.open.set()
    worker.harness.send(*worker.look_again(2))
    assert worker.harness.shops() == {"ab"}
    worker.ahead += 10 * LEASE_SECONDS
    assert not worker.late.arrived(100)
    assert not list(worker.late.remaining())


def test_a_late_picture_does_not_undo_a_newer_version(open_harness, shop, hashing):
    worker = Worker(open_harness(**hashing))
    shop.open.clear()
    first, second = dresses(shop)
    worker.harness.send(first, second)
    shop.open.set()
    outdated = worker.look_again(2)
    worker.harness.send(first | {"deleted": True}, second | {"price": 20})
    assert worker.harness.send(*outdated) == []
    [decision] = worker.harness.send(*worker.look_again(1))
    assert (decision["shop"], decision["price"]) == ("b", 20)


def test_a_failing_host_is_asked_again_but_not_for_ever(open_harness, shop, hashing, monkeypatch):
    monkeypatch.setattr(gallery, "PROBLEM_SECONDS", 0)
    shop.pages["1.jpg"] = lambda request: request.reply(503)
    harness = open_harness(**hashing)
    assert "answered 503" in harness.send(dresses(shop)[0])[0]["warnings"][0]
    for _ in range(MOST_ATTEMPTS + 2):
        harness.send(*harness.matcher.late.remaining())
    assert shop.asked["1.jpg"] == 1 + MOST_ATTEMPTS


@pytest.mark.servers
def test_workers_see_each_others_pictures_and_take_over_late_ones(postgres, shop, hashing):
    settings = Settings(**hashing, milvus=server("MILVUS"))
    with ExitStack() as stack:
        one, two = (Worker(Harness(stack.enter_context(open_matcher(settings, postgres, "team")))) for _ in range(2))
        matcher, commit = one.harness.matcher, one.harness.catalog.commit
        prepared = matcher.prepare([message(offer("y", "xyzzy", image_phash=f"{HASH ^ 3:x}"))])

        def overtaken(*given):
            matcher.catalog.commit = commit
            two.harness.send(offer("x", KETTLE, image_phash=f"{HASH:x}"), index=False)
            commit(*given)

        matcher.catalog.commit = overtaken
        assert "same_picture" in codes(one.harness.settle(prepared)[0])

        shop.open.clear()
        one.harness.send(*dresses(shop))
        shop.open.set()
        assert not two.late.arrived(100)
        two.ahead = LEASE_SECONDS
        two.harness.send(*two.look_again(2))
        assert two.harness.shops() >= {"ab"}
        assert not one.late.arrived(100)
