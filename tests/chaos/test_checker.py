"""The real matcher, with one mechanism taken out at a time: the checker has to notice."""

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from chaos.checker import check
from chaos.evidence import Evidence, Record, read_catalog
from chaos.running import made_up_offers
from chaos.traffic import Traffic
from offermatch.schemas.events import Origin
from offermatch.services import bisecting
from offermatch.services.bisecting import Bisector
from offermatch.services.clustering.judge import Examined
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Message
from offermatch.services.relay import Relay
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher


class Run:
    """A worker's life, with lists for topics. It meets a replay, a Kafka outage and an encoder outage."""

    def __init__(self, opened):
        self.matcher, self.catalog = opened, opened.catalog
        self.traffic, self.inputs, self.outputs = Traffic(3, with_verdicts=False), [], []
        self.kafka_is_down = False

    def __call__(self):
        offers = made_up_offers(40)
        first, second, third = (self._publish(self.traffic.wave(offers[at : at + 40])) for at in (0, 40, 80))
        for batch in (first, second, first + second):
            self.work(batch)
        self.kafka_is_down = True
        with pytest.raises(Unavailable):
            self.relay()
        self.kafka_is_down = False
        with pytest.MonkeyPatch.context() as outage:
            outage.setattr(self.matcher.encode.ngrams, "run", self._down)
            try:
                self.work(third)
            except Unavailable:
                outage.undo()
                self.work(third)
        self.relay()
        return self.evidence()

    def evidence(self):
        return Evidence(
            self.inputs, self.outputs, read_catalog("catalog.db"), self.traffic.together, self.traffic.apart
        )

    def _down(self, *_):
        raise Unavailable("A server", "down", "Wait.")

    def _publish(self, messages):
        start = len(self.inputs)
        for topic, key, value in messages:
            self.inputs.append(Record(topic, topic, 0, sum(each.topic == topic for each in self.inputs), key, value))
        return [
            Message(value, Origin(topic, 0, offset), source, offset, key, topic.partition(".")[2] or None)
            for topic, source, _, offset, key, value in self.inputs[start:]
        ]

    def work(self, batch):
        bisector = Bisector(self.matcher)
        bisector.settle(bisector.prepare(batch))

    def relay(self):
        Relay(self.catalog, self, self.matcher.step).advance()

    def send(self, events):
        if self.kafka_is_down:
            self._down()
        self.outputs += [Record(each.topic, "", 0, 0, each.key, each.value) for each in events]


@pytest.fixture
def run():
    with open_matcher(Settings(policy="best-guess"), "catalog.db") as opened:
        yield Run(opened)


def skip_what_was_in_flight(run, patch):
    work = run.work
    patch.setattr(run, "work", lambda batch: work(batch[5:]))


def forget_positions(run, patch):
    patch.setattr(run.catalog, "positions", lambda _: {})


def delete_before_sending(run, patch):
    send = run.send
    patch.setattr(run, "send", lambda events: run.catalog.mark_sent(events[-1].sequence) or send(events))


def search_no_tail(run, patch):
    patch.setattr(run.catalog, "entries_after", lambda *_: (np.empty(0, np.int64), np.empty((0, 0), np.float32)))


def count_ids_from_zero(run, patch):
    patch.setattr("offermatch.services.deciding.unit_of_work.fresh_ids", lambda: map(str, itertools.count()))


def see_no_conflicts(run, patch):
    patch.setattr(type(run.matcher.judge), "examine", lambda *_: Examined([], [], [], []))
    patch.setattr(run.matcher, "judge", replace(run.matcher.judge, links=LinkModel({"best": 1.0}, bias=12.0)))


def fence_no_relay(run, patch):
    send, first = run.send, []

    def send_beside_a_zombie(events):
        first.append(events)
        send(events)
        send(first[0])

    patch.setattr(run, "send", send_beside_a_zombie)


def blame_the_offers(run, patch):
    patch.setattr(bisecting, "NO_FAULT_OF_THE_DATA", ())
    patch.setattr(bisecting, "_sound_messages", lambda _: [])


def test_nothing_is_found_while_every_mechanism_is_in(run):
    assert check(run()) == {}


@pytest.mark.parametrize(
    ("guarantee", "take_out", "finding"),
    [
        (1, skip_what_was_in_flight, "was sent as"),
        (2, forget_positions, "is 2 dead letters"),
        (2, delete_before_sending, "never arrived"),
        (3, search_no_tail, "are one product"),
        (4, count_ids_from_zero, "used again"),
        (5, see_no_conflicts, "conflict, but met"),
        (6, fence_no_relay, "compaction would keep"),
        (6, delete_before_sending, "consumers have"),
        (7, blame_the_offers, "is sound"),
    ],
)
def test_a_missing_mechanism_is_found(run, monkeypatch, guarantee, take_out, finding):
    take_out(run, monkeypatch)
    assert finding in str(check(run())[guarantee])


def test_a_verdict_that_is_lost_or_not_obeyed_is_found(run):
    evidence = run()
    pair = evidence.together[0][1:3]
    left, right = ({"shop": shop, "offer_id": offer_id} for shop, offer_id in pair)
    value = json.dumps({"left": left, "right": right, "same": False, "reviewer": "ann"}).encode()
    evidence.inputs.append(Record("verdicts", "verdicts", 0, 0, None, value))
    evidence.catalog.positions["verdicts"] = 1
    assert check(evidence).keys() == {1}
    evidence.catalog.verdicts[frozenset(pair)] = False
    assert check(evidence).keys() == {5}


def test_a_merge_into_the_younger_and_a_split_that_keeps_the_smaller_are_found(run):
    evidence = run()
    older, *_, younger = (each for each in evidence.events["products"] if each["status"] == "live")
    evidence.events["products"].append(older | {"status": "merged", "merged_into": "p_young", "offer_count": 0})
    evidence.events["products"].append(younger | {"product_id": "p_young", "sequence": 10**6})
    for key in evidence.together[0][1:]:
        last = evidence.histories[key][-1]
        moved = {"outcome": "moved", "previous_product_id": last["product_id"], "product_id": "p", "decided_at": ""}
        evidence.events["decisions"].append(last | moved)
    merge, split = check(evidence)[4]
    assert ("not older" in merge, "1 kept the id" in split) == (True, True)


@pytest.mark.parametrize("name", ["checker", "evidence", "expecting"])
def test_the_checker_shares_no_code_with_the_matcher(name):
    imported = re.findall(r"^\s*(?:from|import) (\w+)", Path(__file__).with_name(f"{name}.py").read_text(), re.M)
    assert imported
    assert not {"offermatch", "support", "kafka_support"} & set(imported)
