"""A real standby is promoted under open catalogs."""

from contextlib import ExitStack, closing

import psycopg
import pytest
from standbys import FIRST_PORT, STACK_PORT, STANDBY_PORT, ask, configure, promote, started
from support import DRILL, Harness, eventually, message, offer, run

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.failovers import SKIPPED_SEQUENCES, FailoverGuard
from offermatch.services.catalog.fence import Fenced
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.changes import OUTDATED_INDEX, Changes, Footprint
from offermatch.services.domain.errors import OffermatchError, Overtaken, Unavailable
from offermatch.services.domain.positions import Position
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

HOSTS = f"postgresql://postgres@127.0.0.1:{STANDBY_PORT},127.0.0.1:{FIRST_PORT}"


def patiently(call):
    def attempt():
        try:
            return [call()]
        except Unavailable:
            return None

    return eventually(attempt)[0]


def advance(catalog, source="log"):
    revision = catalog.head().revision
    catalog.commit(Changes(positions={source: Position(revision + 1)}), revision)


@pytest.mark.servers
def test_a_failover_ends_exactly_the_processes_that_knew_a_lost_commit():
    """Three catalogs share one failover: one loses nothing, one a commit, and one a commit whose worker is gone."""
    with ExitStack() as stack:
        primary = stack.enter_context(started(FIRST_PORT))
        for name in ("whole", "lossy", "orphaned"):
            ask(FIRST_PORT, f"CREATE DATABASE {name}")
        whole = Harness(stack.enter_context(open_matcher(Settings(), f"{HOSTS}/whole")))
        [sent] = whole.send(offer("a", DRILL))
        with open_matcher(Settings(), f"{HOSTS}/orphaned") as matcher:
            Harness(matcher).send(offer("a", DRILL))
        writer, reader, bystander = (
            stack.enter_context(closing(SqlCatalog(connect(f"{HOSTS}/lossy", "team"), "encoder"))) for _ in range(3)
        )
        advance(writer)
        before = bystander.head().revision
        stack.enter_context(started(STANDBY_PORT, standby_of=FIRST_PORT))
        configure(STANDBY_PORT, "primary_conninfo", "")
        eventually(lambda: not ask(FIRST_PORT, "SELECT count(*) FROM pg_stat_replication"))
        advance(writer)
        assert reader.positions(["log"])["log"].revision == before + 1
        with open_matcher(Settings(), f"{HOSTS}/orphaned") as matcher:
            [lost] = Harness(matcher).send(offer("b", DRILL))

        primary.crash()
        for _ in range(2):  # a standby alone is not used
            with pytest.raises(Unavailable):
                whole.catalog.head()
        promote(STANDBY_PORT)

        [decision] = patiently(lambda: whole.send(offer("b", DRILL)))
        assert (decision["outcome"], decision["sequence"] > SKIPPED_SEQUENCES) == ("match", True)
        assert not whole.catalog.lost_in_failover(lambda: sent["sequence"])

        patiently(bystander.head)
        with pytest.raises(Overtaken):  # its batch may have read what was lost
            bystander.commit(Changes(), before, Footprint(0, set(), [], []))
        for _ in range(3):  # the revision passes the lost one again
            advance(bystander, "other")
        for each in (writer, writer, reader):
            with pytest.raises(Fenced, match="lost its last commits"):
                patiently(each.head)
        assert bystander.head().index_id == OUTDATED_INDEX

        with closing(WholeCatalog.existing(f"{HOSTS}/orphaned")) as orphaned:
            assert orphaned.sequence() > lost["sequence"]
            assert orphaned.lost_in_failover(lambda: lost["sequence"])
            assert not orphaned.lost_in_failover(lambda: pytest.fail("Kafka is asked once"))
        assert "catalog republish" in run("doctor", "--catalog", f"{HOSTS}/orphaned", status=1).stdout

        primary.start()  # as if nobody had told it
        ask(STANDBY_PORT, "ALTER DATABASE lossy SET default_transaction_read_only = on")
        ask(STANDBY_PORT, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'lossy'")
        with pytest.raises(Unavailable):
            bystander.head()
        with pytest.raises(Unavailable, match="was the primary before a failover"):
            bystander.head()


@pytest.mark.servers
def test_a_primary_that_turns_read_only_is_an_outage_and_can_still_be_read(postgres):
    with open_matcher(Settings(), postgres) as matcher:
        batch = matcher.prepare([message(offer("a", DRILL))])
        configure(STACK_PORT, "default_transaction_read_only", "on")
        try:
            eventually(lambda: matcher.catalog.head() and ask(STACK_PORT, "SHOW transaction_read_only") == "on")
            for _ in range(2):  # on the connection that it had, and then on a new one
                with pytest.raises(Unavailable, match="read-only"):
                    matcher.settle(batch)
            with closing(WholeCatalog.existing(postgres, guest=True)) as guest:
                assert guest.sequence() == 0
            assert "read-only" in run("doctor", "--catalog", postgres, status=1).stdout
        finally:
            configure(STACK_PORT, "default_transaction_read_only", "off")
        assert patiently(lambda: matcher.settle(batch)) == {"new": 1}


@pytest.mark.servers
def test_doctor_names_a_missing_right_and_leaves_nothing(postgres):
    name = postgres.rpartition("/")[2]
    ask(STACK_PORT, f"CREATE ROLE {name} LOGIN")
    as_guest = postgres.replace("offermatch@", f"{name}@")
    with psycopg.connect(postgres, autocommit=True) as owner:
        owner.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        assert "permission denied for schema" in run("doctor", "--catalog", as_guest, status=1).stdout
        assert "empty; a write was rolled back" in run("doctor", "--catalog", postgres).stdout
        SqlCatalog(connect(postgres), None).close()
        owner.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}; REVOKE DELETE ON outbox FROM {name}")
        assert "permission denied for table outbox" in run("doctor", "--catalog", as_guest, status=1).stdout
        owner.execute(f"GRANT DELETE ON outbox TO {name}")
        run("doctor", "--catalog", as_guest)
        assert owner.execute("SELECT count(*) FROM gaps").fetchone() == (0,)


@pytest.mark.parametrize(
    ("hosts", "asked"),
    [
        ("a:1,b:2", {"host": "a,b", "port": "1,2"}),
        ("a,[::1]:2", {"host": "a,::1", "port": ",2"}),
        ("a,b", {"host": "a,b"}),
    ],
)
def test_a_url_may_name_several_hosts(hosts, asked):
    database = connect(f"postgresql://user:hidden@{hosts}/name?sslmode=require")
    given = database.engine.dialect.create_connect_args(database.engine.url)[1]
    assert (asked | {"sslmode": "require", "target_session_attrs": "read-write"}).items() <= given.items()
    assert database.name == f"postgresql://user:***@{hosts}/name"


@pytest.mark.parametrize("url", ["postgresql://user:hid,den/x@a,b/name", "postgresql://user:hidden@a:x,b:y/name"])
def test_a_slip_in_it_shows_no_password(url):
    try:
        shown = connect(url).name
    except OffermatchError as error:
        shown = str(error)
    assert "hid" not in shown


@pytest.mark.servers
def test_what_another_thread_commits_on_the_new_primary_meanwhile_is_no_loss(monkeypatch):
    timeline_of = FailoverGuard._timeline_of

    def overtaken(guard, connection):
        monkeypatch.setattr(FailoverGuard, "_timeline_of", timeline_of)
        advance(catalog)
        return timeline_of(guard, connection)

    with ExitStack() as stack:
        primary = stack.enter_context(started(FIRST_PORT))
        ask(FIRST_PORT, "CREATE DATABASE raced")
        catalog = stack.enter_context(closing(SqlCatalog(connect(f"{HOSTS}/raced", "team"), "encoder")))
        advance(catalog)
        before = catalog.head().revision
        stack.enter_context(started(STANDBY_PORT, standby_of=FIRST_PORT))
        primary.crash()
        promote(STANDBY_PORT)
        monkeypatch.setattr(FailoverGuard, "_timeline_of", overtaken)
        assert patiently(catalog.head).revision == before + 2
