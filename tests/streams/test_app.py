"""The Faust agents, with files for their transport."""

import asyncio
import threading
from contextlib import closing

import pytest
from support import eventually, made_up_feed, read_lines, write_feed

from offermatch.services.domain.errors import Rejected, Unavailable
from offermatch.services.feeds.files import Feed, FileSource
from offermatch.services.feeds.logs import FileSink
from offermatch.services.indexer import Indexer
from offermatch.services.relay import Relay
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from offermatch.streams.app import LONGEST_PAUSE, QUEUED_BATCHES, Pipeline, pause
from offermatch.streams.watching.watch import Watch

FEED = made_up_feed(40)
BATCH = 5


@pytest.fixture
def app(tmp_path):
    with open_matcher(Settings(), "catalog.db") as matcher, closing(FileSink(tmp_path)) as sink:
        yield App(matcher, sink)


class App:
    def __init__(self, matcher, sink):
        self.matcher, self.sink, self.watch = matcher, sink, Watch(matcher.step)

    def run(self):
        async def main():
            source = FileSource([Feed(write_feed("feed", FEED))])
            catalog, step = self.matcher.catalog, self.matcher.step
            relay, indexer = Relay(catalog, self.sink, step), Indexer(catalog, self.matcher.index, step)
            followers = {"relay": relay.advance, "index": indexer.advance}
            pipeline = Pipeline(Settings(batch_size=BATCH), self.matcher, source, followers, self.watch)
            loop = asyncio.get_running_loop()
            self.stop = lambda: loop.call_soon_threadsafe(pipeline.stopping.set)
            await asyncio.wait_for(pipeline.run(), 60)

        asyncio.run(main())

    def metric(self, name, **labels):
        return self.watch.metrics.registry.get_sample_value(f"offermatch_{name}", labels)

    def decided(self):
        return [(each["shop"], each["offer_id"]) for each in read_lines("decisions.jsonl")]


def before_call(monkeypatch, target, name, number, action):
    real, calls = getattr(target, name), []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(target, name, call)


def fail(error):
    def action():
        raise error

    return action


ALL = [(each["shop"], each["offer_id"]) for each in FEED]


def test_every_offer_is_decided_in_order_and_indexed(app):
    app.run()
    assert app.decided() == ALL
    assert app.metric("messages_total", outcome="match") == 80
    assert app.matcher.catalog.head().watermark == 120


@pytest.mark.parametrize(
    ("part", "method"), [("network", "run"), ("index", "add"), ("catalog", "commit"), ("sink", "send")]
)
def test_an_outage_is_waited_out_and_loses_nothing(app, monkeypatch, caplog, part, method):
    target = {"sink": app.sink, "network": app.matcher.encode.ngrams}.get(part) or getattr(app.matcher, part)
    before_call(monkeypatch, target, method, 1, fail(Unavailable(part, "gone", "Wait.")))
    app.run()
    assert app.decided() == ALL
    assert f"{part} is unavailable" in caplog.text


def test_a_rejected_request_stops_the_app_and_loses_nothing(app, monkeypatch):
    before_call(monkeypatch, app.matcher.index, "reach", 3, fail(Rejected("Milvus", "invalid", "Mend it.")))
    with pytest.raises(Rejected):
        app.run()
    app.run()
    assert app.decided() == ALL


def test_pauses_grow_up_to_a_limit():
    assert pause(0) < pause(2) < pause(4) < pause(100_000) <= LONGEST_PAUSE


def test_an_offer_that_fails_the_matcher_stops_nothing(app, monkeypatch):
    read, poison = app.matcher.extractor.read, ALL[7]
    monkeypatch.setattr(
        app.matcher.extractor,
        "read",
        lambda offers: 1 / 0 if poison in [(each.shop, each.offer_id) for each in offers] else read(offers),
    )
    app.run()
    assert app.decided() == ALL[:7] + ALL[8:]
    assert [each["origin"]["line"] for each in read_lines("dead-letters.jsonl")] == [8]


def test_a_fault_stops_the_app_and_skips_no_batch(app, monkeypatch):
    before_call(monkeypatch, app.matcher.catalog, "commit", 3, fail(OSError("No space left on device")))
    with pytest.raises(OSError, match="No space"):
        app.run()
    assert len(list(app.matcher.catalog.assignments())) == 2 * BATCH
    app.run()
    assert app.decided() == ALL


def test_encoding_runs_ahead_of_a_slow_commit_but_not_far_and_a_stop_drains(app, monkeypatch):
    encoded_ahead = threading.Event()
    before_call(monkeypatch, app.matcher.encode.ngrams, "run", 1 + QUEUED_BATCHES + 1, encoded_ahead.set)
    in_flight = 2 * (QUEUED_BATCHES + 1) + 1

    def stall():
        assert encoded_ahead.wait(30)
        eventually(lambda: app.metric("batch_size_count") >= in_flight)
        app.stop()

    before_call(monkeypatch, app.matcher.catalog, "commit", 1, stall)
    app.run()
    assert app.decided() == ALL[: in_flight * BATCH]


def test_a_batch_that_is_not_full_is_settled_before_the_next_is_read(app, monkeypatch):
    read, stored = FileSource.read, []

    def read_less(source, size, wait):
        stored.append(len(list(app.matcher.catalog.assignments())))
        return read(source, size - 1, wait) if len(stored) < 4 else None

    monkeypatch.setattr(FileSource, "read", read_less)
    app.run()
    assert stored == [0, BATCH - 1, 2 * (BATCH - 1), 3 * (BATCH - 1)]
