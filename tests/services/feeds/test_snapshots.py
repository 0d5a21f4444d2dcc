import gzip
from pathlib import Path

import pytest
from feed_support import item, rss
from support import made_up_feed, read_lines

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.files import Feed
from offermatch.services.pipeline.file_run import Extras, match_files
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

TITLES = [each["title"] for each in made_up_feed(10, shops=1)]
ITEMS = [item(number, title) for number, title in enumerate(TITLES)]
ALL = set(map(str, range(10)))


@pytest.fixture(autouse=True)
def loaded_once(loaded, monkeypatch):
    monkeypatch.setattr(LoadedModel, "load", lambda _: loaded)


def send(content, shop="volt", force=False):
    Path("feed").write_bytes(content.encode() if isinstance(content, str) else content)
    return match_files(Settings(), [Feed(Path("feed"), shop)], Path("out"), extras=Extras(snapshot=True, force=force))


def live(shop="volt"):
    return {row["offer_id"] for row in read_lines("out/assignments.jsonl") if row["shop"] == shop}


def test_what_a_feed_lacks_is_removed_from_its_shop_alone():
    send(rss(*ITEMS))
    send(rss(*ITEMS), "volt2")
    assert send(rss(*ITEMS[2:])).outcomes == {"repeat": 8, "removed": 2}
    assert (live(), live("volt2")) == (ALL - {"0", "1"}, ALL)
    send(rss(*ITEMS))
    assert live() == ALL


@pytest.mark.parametrize(
    ("content", "cause", "left"),
    [
        ("", "holds no offer", set()),
        (rss(), "holds no offer", set()),
        (rss(item("new"), *ITEMS)[:-40], "cut off", ALL | {"new"}),
        (rss(item("new"), *ITEMS[3:]), "lacks 3 and", ALL - {"0", "1", "2"} | {"new"}),
        (rss(item("new"), item(1), item(2), *ITEMS[3:]), "lacks 1 and rewrites or deletes 2", ALL - {"0"} | {"new"}),
    ],
    ids=["blank", "no items", "cut off", "shrunk", "rewritten"],
)
def test_a_doubtful_feed_changes_nothing_unless_forced(content, cause, left):
    send(rss(*ITEMS))
    with pytest.raises(OffermatchError, match=cause):
        send(content)
    assert (send(rss(*ITEMS)).outcomes, live()) == ({"repeat": 10}, ALL)
    send(content, force=True)
    assert live() == left


def test_a_cut_off_archive_removes_nothing():
    send(rss(*ITEMS))
    with pytest.raises(OffermatchError):
        send(gzip.compress(rss(*ITEMS).encode())[:-30], force=True)
    assert live() == ALL


def test_new_prices_are_no_rewrite():
    send(rss(*ITEMS))
    assert send(rss(*(f"{each}<g:price>5 EUR</g:price>" for each in ITEMS))).outcomes == {"updated": 10}


def test_an_offer_whose_row_is_bad_is_not_missing():
    send(rss(*ITEMS))
    assert send(rss(item(0, ""), *ITEMS[2:])).outcomes == {"dead_letter": 1, "repeat": 8, "removed": 1}
    assert live() == ALL - {"1"}


@pytest.mark.parametrize(
    ("header", "row", "bad"),
    [
        ("id,title,price", "{0},{1},5", "1.2E+12,Kettle,5"),
        ("id,title,price", "{0},{1},5", ",Kettle,5"),
        ("title,price", "{1},5", ",5"),
    ],
    ids=["rounded id", "no id", "made id"],
)
def test_a_bad_row_that_could_be_any_offer_stops_all_removals(header, row, bad):
    rows = [row.format(*each) for each in enumerate(TITLES)]
    send("\n".join([header, *rows]))
    assert "line 2 of feed is bad" in send("\n".join([header, bad, *rows[1:]])).warnings[0]
    assert len(live()) == 10
