from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text, update
from support import DRILL, KETTLE, cut_connections, deletion, message, offer

from offermatch.services.catalog import migrations, tables, writing
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import OffermatchError, Overtaken, Unavailable
from offermatch.services.domain.positions import Position


def execute(location, statement):
    with closing(connect(location)) as database, database.engine.begin() as connection:
        connection.execute(text(statement))


def test_the_migrations_make_the_declared_tables(location):
    SqlCatalog(connect(location), "encoder").close()
    assert ScriptDirectory(migrations.__path__[0]).get_current_head() == migrations.LATEST
    with closing(connect(location)) as database, database.engine.connect() as connection:
        # The full-text index is in each database's own words, and the tests of search hold it.
        declared = {"include_name": lambda name, *_: not (name or "").startswith("search_index")}
        assert compare_metadata(MigrationContext.configure(connection, opts=declared), tables.metadata) == []


@pytest.mark.parametrize(("version", "cause"), [(999, "later release"), (2, "before the first release")])
def test_a_later_or_unreleased_format_is_refused(location, version, cause):
    SqlCatalog(connect(location), "encoder").close()
    execute(location, f"update alembic_version set version_num = '{version}'")
    with pytest.raises(OffermatchError, match=cause):
        SqlCatalog(connect(location), "encoder")


def test_another_programs_database_is_left_alone(location):
    execute(location, "create table products (name text)")
    with pytest.raises(OffermatchError, match="another program"):
        SqlCatalog(connect(location), "encoder")


def test_a_second_owner_is_refused_until_the_first_closes(location):
    with closing(SqlCatalog(connect(location), "encoder")), pytest.raises(OffermatchError, match="Another"):
        SqlCatalog(connect(location), "encoder")
    SqlCatalog(connect(location), "encoder").close()


def test_vectors_of_another_encoder_are_refused(harness, location):
    harness.send(offer("a", DRILL))
    harness.catalog.close()
    with pytest.raises(OffermatchError, match="not of other"):
        SqlCatalog(connect(location), "other")


def test_a_commit_on_an_old_revision_writes_nothing(harness):
    harness.catalog.commit(Changes(positions={"source": Position(5, 0, 3, 2**32 - 1, 1.5, 7)}), 0)
    with pytest.raises(Overtaken):
        harness.catalog.commit(Changes(positions={"source": Position(9)}), 0)
    assert harness.catalog.positions(["source", "other"]) == {"source": (5, 1, 3, 2**32 - 1, 1.5, 7)}


def test_a_commit_that_fails_halfway_writes_nothing(harness, monkeypatch):
    monkeypatch.setattr(writing.Commit, "_write_reviews", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        harness.send(message(offer("a", DRILL), source="topic"))
    catalog = harness.catalog
    assert (catalog.head().revision, catalog.outbox(9), catalog.last_seen(["a/1"])) == (0, [], {})


def test_odd_text_and_the_longest_keys_come_back_whole(harness):
    shop, offer_id = "%/" * 128, "".join(map(chr, range(0x4E00, 0x4E00 + 330))) + "'\"\\{,} NULL"
    [decision] = harness.send(offer(shop, "nul \0 '); drop table offers; --", offer_id))
    assert list(harness.catalog.assignments()) == [
        {"shop": shop, "offer_id": offer_id, "product_id": decision["product_id"], "outcome": "new"}
    ]
    assert not harness.send(offer(shop, "nul \0 '); drop table offers; --", offer_id))


def test_an_exact_key_gives_its_latest_live_entries(harness):
    harness.send(*(offer(shop, DRILL) for shop in "abcd"))
    [key] = harness.catalog.offers(["a/1"])["a/1"].extraction.keys
    assert sorted(harness.catalog.entries_with([key, 7], 2)[key]) == [3, 4]
    harness.send(deletion("d"))
    assert sorted(harness.catalog.entries_with([key], 9)[key]) == [1, 2, 3]


def test_the_outbox_keeps_what_was_not_sent(harness):
    harness.matcher.settle(harness.matcher.prepare([message(offer("a", DRILL)), message(offer("b", KETTLE))]))
    events = harness.catalog.outbox(9)
    harness.catalog.mark_sent(events[1].sequence)
    assert harness.catalog.outbox(9) == events[2:] != []
    assert harness.catalog.outbox(1) == events[2:3]


def test_the_outbox_gives_what_is_stored_rather_than_what_this_process_wrote(harness, location):
    for shop in "ab":
        harness.matcher.settle(harness.matcher.prepare([message(offer(shop, DRILL))]))
    events = harness.catalog.outbox(9)
    assert [each.sequence for each in events] == [1, 2, 3, 4]
    harness.catalog.mark_sent(2)
    with closing(connect(location)) as database, database.engine.begin() as connection:
        connection.execute(update(tables.outbox).values(value=b"after a restore"))
    assert [each.value for each in harness.catalog.outbox(9)] == [b"after a restore"] * 2


@pytest.mark.servers
def test_a_lost_connection_is_an_outage_that_passes(postgres):
    with closing(SqlCatalog(connect(postgres), "encoder")) as catalog:
        cut_connections(postgres)
        with pytest.raises(Unavailable):
            catalog.head()
        assert catalog.head().revision == 0
        # Its lock went with the connection, so a second process gets in, and the first must give way.
        with closing(SqlCatalog(connect(postgres), "encoder")), pytest.raises(OffermatchError, match="taken over"):
            catalog.head()
