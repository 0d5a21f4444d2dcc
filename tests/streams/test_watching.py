"""Metrics, probes and logs, with no server."""

import json
import logging
import re
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from prometheus_client import Histogram
from support import DRILL, ROOT, eventually, made_up_feed, message, offer, run
from watch_support import free_address, panel_queries, rules, scrape, troubles

from offermatch.cli.logs import JsonLines
from offermatch.schemas.events import Origin
from offermatch.services.bisecting import Bisector
from offermatch.services.catalog import statistics
from offermatch.services.catalog.databases import connect
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.steps import Stopwatch
from offermatch.streams.metrics import SCORES, Metrics
from offermatch.streams.watching import health, shops
from offermatch.streams.watching.catalog_statistics import OutboxAge
from offermatch.streams.watching.endpoint import served
from offermatch.streams.watching.instruments import Spread
from offermatch.streams.watching.reference import brought_up_to_date
from offermatch.streams.watching.watch import Watch


def values(metrics, name):
    samples = (each for family in metrics.registry.collect() for each in family.samples)
    return {" ".join(each.labels.values()): each.value for each in samples if each.name == f"offermatch_{name}"}


def test_the_reference_is_current():
    page = (ROOT / "docs/metrics.md").read_text()
    assert page == brought_up_to_date(page), "Run `python -m offermatch.streams.watching.reference docs/metrics.md`."


def test_rules_and_panels_name_only_metrics_that_exist():
    declared = set(re.findall(r"^\| `(offermatch_\w+)", brought_up_to_date(""), re.MULTILINE))
    queries = " ".join([*(query for _, query in panel_queries()), *(rule["expr"] for rule in rules())])
    named = {re.sub(r"_(bucket|sum|count)$", "", each) for each in re.findall(r"offermatch_\w+", queries)}
    assert named == declared


def test_each_alert_links_to_an_entry_that_names_it():
    entries = (ROOT / "docs/runbook.md").read_text().split("\n## ")
    by_link = {"docs/runbook.md#" + each.partition("\n")[0].lower().replace(" ", "-"): each for each in entries}
    for rule in rules():
        assert "record" in rule or f"`{rule['alert']}`" in by_link[rule["annotations"]["runbook_url"]]


@given(st.lists(st.lists(st.sampled_from(SCORES) | st.floats(0, 2))))
def test_a_spread_counts_as_the_librarys_histogram_does(batches):
    ours, theirs = Spread("x", "", SCORES), Histogram("x", "", buckets=SCORES, registry=None)
    for batch in batches:
        ours.observe(batch)
        for value in batch:
            theirs.observe(value)
    [ours], [theirs] = ours.collect(), theirs.collect()
    assert [each.labels for each in ours.samples] == [each.labels for each in theirs.samples[:-1]]
    assert [each.value for each in ours.samples] == pytest.approx([each.value for each in theirs.samples[:-1]])


def test_a_batch_is_counted_by_outcome_cause_price_and_shop(harness, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 2_000_000_003.0)
    watch, matcher, odd = Watch(harness.matcher.step), Bisector(harness.matcher), 'a/"b"\\'
    watch.tally.shops.largest = [odd, "dear"]
    sound = [offer(shop, DRILL, price=50) for shop in (odd, odd, "b", "c")]
    messages = [*map(message, [*sound, offer("dear", DRILL, price=5_000), offer("noisy")]), message(b"{", key=b"k/1")]
    batch = matcher.prepare([replace(each, origin=Origin(line=at), sent_at=2e9) for at, each in enumerate(messages)])
    matcher.settle(batch)
    watch.tally(batch)

    def seen(name):
        return {labels: value for labels, value in values(watch.metrics, name).items() if value}

    assert seen("messages_total") == {"new": 1, "repeat": 1, "match": 2, "review": 1, "dead_letter": 2}
    assert seen("dead_letters_total") == {"missing_field": 1, "not_json": 1}
    assert (seen("prices_total")["outlier"], seen("shop_price_outliers_total")) == (1, {"dear": 1})
    assert (seen("score_count"), seen("decision_delay_seconds_sum")) == ({"": 3}, {"": 21})
    assert seen("shop_messages_total") == {odd: 2, "dear": 1, "noisy": 1, "k": 1}
    assert seen("shop_last_heard_seconds").keys() == {odd, "dear"}
    assert seen("step_items_total")["encode"] == 4


def test_invented_shops_fill_neither_the_labels_nor_the_memory():
    metrics = Metrics(Stopwatch())
    known = shops.Shops(metrics)
    known.largest = ["large"]
    known.note(5.0, {"large": 1}, {}, [])
    known.note(6.0, {}, {(str(number), "dead_letter"): 1 for number in range(2 * shops.KEPT)}, [])
    assert len(known._kept) == shops.KEPT
    assert len(values(metrics, "shop_messages_total")) == 1 + shops.NOISIEST
    assert values(metrics, "shop_last_heard_seconds") == {"large": 5}


def test_the_census_sees_the_outbox_the_tail_and_the_largest_shops(harness, location, monkeypatch):
    with closing(connect(location)) as database:
        assert (statistics.backlog(database), statistics.largest_shops(database, 1)) == ((0, None, 0, 0), {})
        feed = made_up_feed(40, shops=1)
        feed += [offer("large", f"{DRILL} type {number}{number}", str(number)) for number in range(120)]
        harness.matcher.settle(harness.matcher.prepare(list(map(message, feed))))
        events, head = harness.catalog.outbox(10_000), harness.catalog.head()
        assert statistics.backlog(database) == (events[-1].sequence, 1, len(events), head.last_entry)
        monkeypatch.setattr(statistics, "SAMPLE", 80)
        assert statistics.largest_shops(database, 1) == {"large": pytest.approx(0.75, abs=0.1)}
        harness.send()
        assert statistics.backlog(database)[1:] == (None, 0, 0)


def test_the_outboxs_age_is_that_of_its_oldest_event():
    age, moments = OutboxAge(), [(5, 1), (9, 1), (12, 7), (12, None), (13, 13), (13, 13), (4, 4)]
    ages = [age(statistics.Backlog(latest, oldest, 0, 0), 10 * at) for at, (latest, oldest) in enumerate(moments)]
    assert ages == [0, 10, 10, 0, 0, 10, 0]


def test_a_silent_server_ends_readiness_and_only_a_stuck_worker_is_dead():
    now, address, answer = [1.0], free_address(), threading.Event()
    metrics = Metrics(Stopwatch())
    state = health.Health(metrics, lambda: now[0])
    state.probes = [probe] = [health.Probe("milvus", answer.wait, lambda: now[0])]
    with served(address, metrics, state):
        assert troubles(address).keys() == {"milvus"}, "it is ready before it has asked"
        answer.set()
        probe()
        assert (troubles(address), scrape(address, "ready")) == ({}, {None: 1})

        answer.clear()
        threading.Thread(target=probe, daemon=True).start()
        eventually(lambda: probe._asked_at)
        now[0] += health.PROBE_SECONDS + 1
        with pytest.raises(Unavailable), state.calling("settle"):
            raise Unavailable("The catalog postgresql://db/x", "the disk is full", "Make room.")
        assert (troubles(address).keys(), troubles(address, "healthz")) == ({"milvus", "postgres"}, {})
        assert scrape(address, "dependency_up") == {"milvus": 0}
        assert scrape(address, "dependency_errors_total")["postgres"] == 1
        answer.set()

        with state.calling("settle"):
            now[0] += health.CALL_SECONDS + 1
            assert troubles(address, "healthz").keys() == {"settle", "worker"}
        state.beat()
        eventually(lambda: troubles(address) == troubles(address, "healthz") == {})


@given(st.text(st.characters()))
def test_any_text_makes_one_line_of_json(text):
    line = JsonLines().format(logging.makeLogRecord({"msg": "%s", "args": (text,), "levelname": "INFO", "agent": "a"}))
    assert line.isprintable()
    assert json.loads(line).items() >= {"message": json.loads(json.dumps(text)), "level": "info", "agent": "a"}.items()


def test_the_error_that_ends_a_worker_is_a_line_of_its_json_log():
    entry = json.loads(run("worker", "--log-format", "json", status=1).stderr)
    assert (entry["level"], entry["message"][:15]) == ("critical", "No Kafka is set")
