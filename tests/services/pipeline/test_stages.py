from pathlib import Path

import pytest
from support import groups, made_up_feed, offer, read_lines, write_feed

from offermatch.schemas.events import Origin
from offermatch.services.domain.batches import BATCH_BYTES
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.files import Feed
from offermatch.services.pipeline import file_run
from offermatch.services.pipeline.file_run import match_files
from offermatch.services.pipeline.ranking_ahead import RankedAhead
from offermatch.services.pipeline.stages import growing_batches
from offermatch.services.runtime.settings import Settings


class Lines:
    def __init__(self, count, size=1, then=None):
        self.left, self.value, self.then = count, b"x" * size, then

    def read(self, size, wait):
        if self.then and not self.left:
            raise self.then
        size = min(size, self.left)
        self.left -= size
        return [Message(self.value, Origin())] * size


def test_batches_grow_but_not_past_their_limits():
    sizes = [len(each) for each in growing_batches(Lines(60_000), None)]
    assert (sum(sizes), sizes[0], max(sizes)) == (60_000, 256, 4_096)
    assert {len(each) for each in growing_batches(Lines(70), 7)} == {7}
    assert max(map(len, growing_batches(Lines(60_000, BATCH_BYTES // 512), None))) == 512


def test_what_came_before_an_error_is_given_first():
    given = []
    with pytest.raises(OffermatchError, match="cut off"):  # noqa: PT012
        for batch in growing_batches(Lines(10_100, then=OffermatchError("cut off", "")), None):
            given += batch
    assert len(given) == 10_100


def test_the_scout_changes_no_product_though_offers_change_under_it(monkeypatch):
    feed = made_up_feed(400)
    # Each batch also deletes, retitles and reprices offers of the one before, which the next one is ranked against.
    for at in range(1_100, 300, -40):
        gone, changed, repriced = feed[at - 260 : at - 257]
        other_item = offer(changed["shop"], f"Zenda Z{at}77 lamp", changed["offer_id"])
        feed[at:at] = [gone | {"deleted": True}, other_item, repriced | {"price": 55}]
    rankings, ranking = [], RankedAhead.ranking
    monkeypatch.setattr(RankedAhead, "ranking", lambda *given: rankings.append(ranking(*given)) or rankings[-1])
    results = []
    for out, large in (("scouted", 0), ("plain", 10**9)):
        monkeypatch.setattr(file_run, "LARGE_BYTES", large)
        match_files(Settings(policy="best-guess"), [Feed.at(write_feed("feed", feed))], Path(out))
        results.append(groups(read_lines(f"{out}/assignments.jsonl")))
    assert len(rankings) >= 3
    assert all(rankings)
    assert results[0] == results[1]
    assert sum(len(each) == 3 for each in results[0]) > 330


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
