"""Two matchers on one PostgreSQL catalog, with the second committing at the worst moment for the first."""

from contextlib import ExitStack

import pytest
from support import DRILL, KETTLE, PHONE, Harness, deletion, message, offer, server, verdict

from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

pytestmark = pytest.mark.servers

GTIN = "4012345000788"


@pytest.fixture
def race(postgres, monkeypatch):
    """Returns the harness, and how often the first worker had to take a turn."""
    settings = Settings(milvus=server("MILVUS"), policy="best-guess")
    with ExitStack() as stack:
        first, second = (stack.enter_context(open_matcher(settings, postgres, "team")) for _ in range(2))

        def run(known, ours, theirs):
            harness, turns = Harness(first), []
            harness.send(*known, index=False)
            commit, turn = first.catalog.commit, first.catalog.turn

            def overtaken(*arguments):
                monkeypatch.setattr(first.catalog, "commit", commit)
                second.settle(second.prepare([each if hasattr(each, "origin") else message(each) for each in theirs]))
                commit(*arguments)

            monkeypatch.setattr(first.catalog, "commit", overtaken)
            monkeypatch.setattr(first.catalog, "turn", lambda: turns.append(1) or turn())
            harness.send(*ours, index=False)
            return harness, len(turns)

        yield run


def test_unrelated_work_commits_without_a_second_attempt(race):
    harness, turns = race([offer("a", PHONE)], [offer("b", DRILL), offer("a", PHONE, price=5)], [offer("c", KETTLE)])
    assert (harness.shops(), turns) == ({"a", "b", "c"}, 0)


@pytest.mark.parametrize(
    ("known", "ours", "theirs", "expected"),
    [
        ([], offer("a", "Valdoro olive oil 0,75 l"), offer("b", "VALDORO Olive Oil 750ml"), {"ab"}),
        (
            [offer("v", PHONE, gtin=GTIN)],
            offer("a", f"{PHONE} 128GB"),
            offer("b", f"{PHONE} 256GB", gtin=GTIN),
            {"a", "bv"},
        ),
        ([offer("v", DRILL)], offer("a", DRILL), deletion("v"), {"a"}),
        ([offer("a", DRILL), offer("b", DRILL)], offer("a", f"{DRILL} now"), verdict("a", "b", False), {"a", "b"}),
        ([offer("a", DRILL), offer("b", KETTLE)], offer("b", KETTLE, price=9), verdict("a", "b", True), {"ab"}),
    ],
    ids=["close vector", "conflict", "deletion", "verdict", "merge"],
)
def test_what_the_other_committed_meanwhile_counts(race, known, ours, theirs, expected):
    harness, turns = race(known, [ours], [theirs])
    assert (harness.shops(), turns) == (expected, 1)


def test_a_barcode_alone_brings_two_workers_offers_together(race):
    harness, _ = race([], [offer("a", "Akkuschrauber", gtin=GTIN)], [offer("b", "Cordless drill", gtin=GTIN)])
    assert "same_gtin" in [each["code"] for each in harness.decisions["a/1"]["reasons"]]


def test_a_zombie_does_not_repeat_its_successors_work(race):
    batch = [message(offer("a", DRILL), source="kafka:t:0", offset=0)]
    later = message(offer("a", KETTLE), source="kafka:t:0", offset=1)
    harness, _ = race([], batch, [*batch, later])
    assert (harness.outcomes, harness.decisions["a/1"]["title"]) == ({"repeat": 1}, KETTLE)
