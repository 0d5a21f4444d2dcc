import base64

import pytest
from support import made_up_feed, message

from offermatch.services.bisecting import Bisector
from offermatch.services.catalog import writing
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import Unavailable

FEED = made_up_feed(6)
MESSAGES = [message(each, source="topic", offset=at) for at, each in enumerate(FEED)]
KEYS = [f"{each['shop']}/{each['offer_id']}" for each in FEED]


@pytest.fixture(params=["extracting", "writing"])
def fail_on(request, harness, monkeypatch):
    """Has `fault(keys)` called early or late on the path."""

    def install(fault):
        read, write = harness.matcher.extractor.read, writing.Commit.write

        def extraction(offers):
            fault([f"{each.shop}/{each.offer_id}" for each in offers])
            return read(offers)

        def committing(commit, *arguments):
            written = write(commit, *arguments)
            fault(list(commit._changes.offers))
            return written

        if request.param == "extracting":
            monkeypatch.setattr(harness.matcher.extractor, "read", extraction)
        else:
            monkeypatch.setattr(writing.Commit, "write", committing)

    return install


@pytest.fixture
def bisector(harness):
    return Bisector(harness.matcher)


def committed(harness):
    harness.send()
    position = harness.catalog.positions(["topic"]).get("topic", [0])[0]
    return list(harness.decisions), [base64.b64decode(each["original"]) for each in harness.dead_letters], position


def test_only_the_offers_that_fail_alone_become_dead_letters(harness, bisector, fail_on):
    poison = [0, 7, 8, 17]
    fail_on(lambda keys: {KEYS[at] for at in poison} & set(keys) and 1 / 0)
    outcomes = bisector.settle(bisector.prepare(MESSAGES))
    sound = [key for at, key in enumerate(KEYS) if at not in poison]
    assert committed(harness) == (sound, [MESSAGES[at].value for at in poison], 18)
    assert (outcomes["dead_letter"], outcomes.total()) == (4, 18)
    assert {each["cause"] for each in harness.dead_letters} == {"failed"}
    assert "ZeroDivisionError" in harness.dead_letters[0]["detail"]
    assert len(list(harness.catalog.assignments())) == 14


def test_dead_letters_are_reworded_before_they_commit_and_each_message_settles_once(harness, fail_on):
    def reword(prepared):
        for _, checked in prepared.batch:
            if isinstance(checked, Refusal):
                checked.letter.detail = "reworded"

    fail_on(lambda keys: KEYS[3] in keys and 1 / 0)
    bisector = Bisector(harness.matcher, reword)
    bisector.settle(batch := bisector.prepare(MESSAGES))
    committed(harness)
    assert [each["detail"] for each in harness.dead_letters] == ["reworded"]
    assert [sent.offset for part in batch.settled for sent, _ in part.batch] == list(range(18))


def test_a_fault_that_every_offer_shows_blames_none(harness, bisector, fail_on):
    fail_on(lambda keys: keys and 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bisector.settle(bisector.prepare(MESSAGES))
    assert committed(harness) == ([], [], 0)


def test_a_fault_that_passes_blames_none(harness, bisector, fail_on):
    failures = [None]
    batch = bisector.prepare(MESSAGES[:1])
    batch.parts[0].prepared = None
    fail_on(lambda keys: failures and (failures.pop() or 1 / 0))
    bisector.settle(batch)
    assert (failures, committed(harness)) == ([], (KEYS[:1], [], 1))


@pytest.mark.parametrize(
    "error", [Unavailable("It", "down", "Wait."), OSError(28, "No space"), MemoryError()], ids=repr
)
def test_an_outage_amid_the_halving_blames_none_and_the_batch_carries_on(harness, bisector, fail_on, error):
    outage = [True]

    def fault(keys):
        if KEYS[2] in keys:
            raise ValueError("poison")
        if KEYS[12] in keys and outage:
            raise error

    fail_on(fault)
    batch = bisector.prepare(MESSAGES)
    for _ in range(3):
        with pytest.raises(type(error)):
            bisector.settle(batch)
    outage.clear()
    outcomes = bisector.settle(batch)
    assert committed(harness) == (KEYS[:2] + KEYS[3:], [MESSAGES[2].value], 18)
    assert (outcomes["repeat"], outcomes.total()) == (0, 18)
