import multiprocessing
from collections import Counter
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from operator import itemgetter
from pathlib import Path

import pytest
from support import groups, made_up_feed, offer, read_lines, write_feed

from offermatch.schemas.events import Origin
from offermatch.services.domain.batches import BATCH_BYTES
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.files import Feed
from offermatch.services.pipeline import file_run, pool, stages
from offermatch.services.pipeline.driver import growing_batches
from offermatch.services.pipeline.file_run import match_files
from offermatch.services.pipeline.processes import WorkerProcess
from offermatch.services.pipeline.scoring_ahead import ScoredAhead
from offermatch.services.pipeline.tasks import Scores
from offermatch.services.runtime.settings import Settings


def lines(count, size=1, then=None):
    yield from [Message(b"x" * size, Origin())] * count
    if then:
        raise then


def test_batches_grow_but_not_past_their_limits():
    sizes = [len(each) for each in growing_batches(lines(60_000), None)]
    assert (sum(sizes), sizes[:5], max(sizes)) == (60_000, [256, 256, 512, 768, 768], 4_096)
    assert {len(each) for each in growing_batches(lines(70), 7)} == {7}
    assert max(map(len, growing_batches(lines(60_000, BATCH_BYTES // 512), None))) == 512


def test_what_came_before_an_error_is_given_first():
    given = []
    with pytest.raises(OffermatchError, match="cut off"):  # noqa: PT012
        for batch in growing_batches(lines(10_100, then=OffermatchError("cut off", "")), None):
            given += batch
    assert len(given) == 10_100


def changing_feed():
    feed = made_up_feed(400)
    # Each batch also deletes, retitles and reprices offers of the one before, which the next one is ranked against.
    for at in range(1_100, 300, -40):
        gone, changed, repriced = feed[at - 260 : at - 257]
        other_item = offer(changed["shop"], f"Zenda Z{at}77 lamp", changed["offer_id"])
        feed[at:at] = [gone | {"deleted": True}, other_item, repriced | {"price": 55}]
    return [Feed.at(write_feed("feed", feed))]


def test_scoring_ahead_changes_no_product_though_offers_change_under_it(loaded, monkeypatch):
    rankings, ranking = [], ScoredAhead.ranking
    monkeypatch.setattr(ScoredAhead, "ranking", lambda *given: rankings.append(ranking(*given)) or rankings[-1])
    monkeypatch.setattr(pool, "spare_cores", lambda: 0)
    results = []
    for out, least in (("ahead", 1), ("plain", 10**9)):
        monkeypatch.setattr(stages, "WORTH_SENDING", least)
        match_files(Settings(policy="best-guess"), changing_feed(), Path(out))
        results.append(groups(read_lines(f"{out}/assignments.jsonl")))
    assert len(rankings) >= 3
    assert all(rankings)
    for each in rankings if loaded.scorer.blame else ():
        pairs = [(own, row[-1].profile) for own, row in zip(each.profiles, each.rows, strict=True) if row]
        assert each.blame(pairs, each.statistics) == loaded.scorer.blame(pairs, each.statistics)
    assert results[0] == results[1]
    assert sum(len(each) == 3 for each in results[0]) > 330


def test_an_offer_that_enters_the_index_in_the_batch_before_is_a_candidate(monkeypatch):
    """Only a product's first 8 offers are in the index. The ninth stands in once they are deleted."""
    first = [offer(f"shop-{at}", "Zenda Z7700 desk lamp") for at in range(9)]
    deleted = [each | {"deleted": True} for each in first[:8]]
    others = iter(made_up_feed(10))
    feed = [*first, *deleted, next(others), offer("late", "Zenda Z7700 desk lamp"), *islice(others, 8)]
    rankings, ranking = [], ScoredAhead.ranking
    monkeypatch.setattr(ScoredAhead, "ranking", lambda *given: rankings.append(ranking(*given)) or rankings[-1])
    monkeypatch.setattr(stages, "WORTH_SENDING", 1)
    match_files(Settings(policy="best-guess", batch_size=9), [Feed.at(write_feed("feed", feed))], Path("out"))
    assert [each.profile.offer.shop for each in rankings[1].rows[0]] == ["shop-8"]
    products = {each["shop"]: each["product_id"] for each in read_lines("out/assignments.jsonl")}
    assert products["late"] == products["shop-8"]


def test_decisions_are_the_same_with_no_process_with_two_and_with_one_that_is_killed(monkeypatch, caplog):
    answered, result = [], WorkerProcess.result
    monkeypatch.setattr(WorkerProcess, "result", lambda *given: answered.append(result(*given)) or answered[-1])
    monkeypatch.setattr(file_run, "LARGE_BYTES", 0)

    def decided(cores, progress=lambda _: None):
        answered.clear()
        monkeypatch.setattr(pool, "spare_cores", lambda: cores)
        match_files(Settings(batch_size=210), changing_feed(), Path(str(cores)), progress)
        told = itemgetter("shop", "offer_id", "outcome")
        return [(told(each), each.get("probability")) for each in read_lines(f"{cores}/decisions.jsonl")]

    alone = decided(0)
    assert decided(2) == alone
    assert min(Counter(map(type, answered))[kind] for kind in (list, Scores)) >= 4
    assert not caplog.records
    assert decided(1, lambda _: [each.kill() for each in multiprocessing.active_children()]) == alone
    assert [type(each.exc_info[1]) for each in caplog.records] == [BrokenProcessPool]
    assert not multiprocessing.active_children()


def test_result_files_are_written_again_unless_only_prices_changed():
    def written_after(*feed):
        match_files(Settings(), [Feed.at(write_feed("feed", feed))], Path("out"))
        return Path("out/assignments.jsonl").stat().st_mtime_ns

    first = written_after(offer("a", "Zenda Z77 lamp", price=5))
    assert written_after(offer("a", "Zenda Z77 lamp", price=6)) == first
    Path("out/products.jsonl").write_text("")
    assert written_after(offer("a", "Zenda Z77 lamp", price=7)) > first
    assert len(read_lines("out/products.jsonl")) == 1
    written_after(offer("b", "Zenda Z77 lamp", price=7))
    assert [each["offer_count"] for each in read_lines("out/products.jsonl")] == [2]
