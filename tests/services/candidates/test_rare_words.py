"""Postings of rare words, and the search of a large index that leans on them."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, KETTLE, deletion, offer

from offermatch.services import indexer
from offermatch.services.candidates import rare_words
from offermatch.services.candidates.faiss_index import FaissIndex
from offermatch.services.candidates.finder import find_candidates
from offermatch.services.domain.offers import Offer, exact_key
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.maintenance.reindexing import reindex
from offermatch.services.runtime.settings import Settings

TABLE = "Nordvik Solbakken oak dining table"


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(FaissIndex, "large_from", 1)


def holders(harness, word):
    return [each.tolist() for each in harness.catalog.postings([exact_key(word)]).values()]


def catch_up(harness):
    indexer.Indexer(harness.catalog, harness.matcher.index, harness.matcher.step).catch_up()


def efforts_of(harness, monkeypatch):
    """From now on the index finds nothing, as if every partner lay in a cluster that it passes over."""
    efforts = []

    def search(vectors, count, effort):
        efforts.append(effort)
        return np.full((len(vectors), count), -1, np.float32), np.full((len(vectors), count), NO_ENTRY)

    monkeypatch.setattr(rare_words, "SCANNED_AS_AT", 1)
    monkeypatch.setattr(harness.matcher.index, "search", search)
    return efforts


def candidates(harness, loaded, title):
    profiles = loaded.profiles([Offer("new", "1", title)])
    return [each.key for each in find_candidates(profiles, harness.catalog, harness.matcher.index).candidates[0]]


@pytest.mark.usefixtures("large")
def test_a_rare_word_finds_what_a_narrow_search_passes_over(harness, loaded, monkeypatch):
    harness.send(offer("a", TABLE), offer("b", DRILL), offer("c", KETTLE), offer("d", f"{TABLE} 2 m"))
    harness.send(deletion("d"))
    efforts = efforts_of(harness, monkeypatch)
    assert candidates(harness, loaded, "Solbakken table in oak") == ["a/1"]
    assert candidates(harness, loaded, "Trail running shoes") == candidates(harness, loaded, "!") == []
    assert efforts == [1 / 4] * 3


@pytest.mark.usefixtures("large")
def test_an_entry_that_both_ways_find_takes_one_place(harness, loaded):
    harness.send(*(offer("a", f"{TABLE} {number} seats", str(number)) for number in range(12)))
    assert len(candidates(harness, loaded, TABLE)) == 10


def test_a_catalog_that_has_grown_large_is_searched_fully_until_its_words_are_posted(harness, loaded, monkeypatch):
    harness.send(*(offer("a", f"{TABLE} {number} seats", str(number)) for number in range(5)))
    assert (harness.catalog.head().posted, holders(harness, "oak")) == (0, [])
    monkeypatch.setattr(FaissIndex, "large_from", 1)
    monkeypatch.setattr(indexer, "ENTRIES_AT_ONCE", 2)
    harness.send(offer("b", KETTLE))
    efforts = efforts_of(harness, monkeypatch)
    candidates(harness, loaded, TABLE)
    catch_up(harness)
    candidates(harness, loaded, TABLE)
    assert efforts == [1, 1 / 6]
    assert holders(harness, "oak") == [[1, 2, 3, 4, 5]]


@pytest.mark.usefixtures("large")
def test_only_live_holders_make_a_word_common(harness, monkeypatch):
    monkeypatch.setattr(rare_words, "MOST_HOLDERS", 3)
    harness.send(offer("b", KETTLE))
    for seats in range(2, 9):
        harness.send(offer("a", f"{TABLE} {seats} seats"))
    assert holders(harness, "oak") == [[harness.catalog.head().last_entry]]
    for shop in "cdef":
        harness.send(offer(shop, f"{shop * 5} oak shelf"))
    assert holders(harness, "oak") == [[]]


@pytest.mark.usefixtures("large")
def test_an_indexer_that_was_overtaken_posts_nothing(harness):
    harness.send(offer("a", TABLE), offer("b", KETTLE))
    rare_words.post_words(harness.catalog, 0, 1)
    assert (harness.catalog.head().posted, holders(harness, "oak")) == (2, [[1]])


@pytest.mark.usefixtures("large")
def test_reindex_posts_the_words_afresh(open_harness, location):
    harness = open_harness()
    harness.send(offer("a", TABLE), offer("b", "Oak shelf"), offer("c", KETTLE))
    harness.send(deletion("a"))
    harness.catalog.close()
    reindex(Settings(), location)
    assert holders(open_harness(), "oak") == [[2]]


def test_effort_falls_with_size_down_to_a_floor():
    sizes = (50_000, 200_000, 1_000_000, 2_000_000, 50_000_000)
    assert list(map(rare_words.effort_at, sizes)) == [1, 0.5, 0.1, 0.05, 0.05]


@given(
    st.lists(st.tuples(st.lists(st.sets(st.integers(1, 40)), max_size=4), st.integers(0, 50)), min_size=1, max_size=4)
)
def test_the_best_holders_share_the_rarest_words(rows):
    postings = [[np.array(sorted(each), np.int64) for each in lists] for lists, _ in rows]
    found = np.array([[entry or NO_ENTRY] for _, entry in rows])
    for (lists, known), best in zip(rows, rare_words._best_holders(postings, found).tolist(), strict=True):
        scores = Counter()
        for each in lists:
            scores.update({entry: math.log(4 * rare_words.MOST_HOLDERS / len(each)) for entry in each - {known}})
        named = [entry for entry in best if entry != NO_ENTRY]
        assert len(set(named)) == len(named)
        assert [scores[entry] for entry in named] == pytest.approx([n for _, n in scores.most_common(len(best))])
