"""Made-up offers, and ways to drive the matcher and the command."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psycopg
import pytest
from typer.testing import CliRunner

from offermatch.cli.main import app
from offermatch.schemas.events import Origin
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Message
from offermatch.services.indexer import Indexer

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests/data/format-3"
OFFERMATCH = str(Path(sys.executable).with_name("offermatch"))

DRILL = "Brandwerk DX-540T cordless drill 18V"
KETTLE = "Aquaro KT7710 glass kettle 1.7 l"
PHONE = "Lumora Edge 7 smartphone"


def server(name):
    return os.environ.get(f"STACK_{name}") or pytest.fail("This test needs the servers: run `make test-all`.")


def cut_connections(database):
    """Ends the clients' connections. Autovacuum's may be there too, and only a superuser may end that."""
    with psycopg.connect(server("POSTGRES"), autocommit=True) as connection:
        ours = "datname = %s and usename = current_user"
        connection.execute(
            f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where {ours}", [_name(database)]
        )


def drop_database(database):
    """`WITH (FORCE)` is refused while autovacuum is connected, where a plain drop stops it."""
    with psycopg.connect(server("POSTGRES"), autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {_name(database)} ALLOW_CONNECTIONS false")
        cut_connections(database)
        connection.execute(f"DROP DATABASE {_name(database)}")


def create_database(database):
    with psycopg.connect(server("POSTGRES"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {_name(database)}")


def _name(database):
    return database.rpartition("/")[2]


def offer(shop, title=None, offer_id="1", **fields):
    return {"shop": shop, "offer_id": offer_id, "title": title} | fields


def deletion(shop, offer_id="1", **fields):
    return {"shop": shop, "offer_id": offer_id, "deleted": True} | fields


def verdict(left, right, same, reviewer="ann"):
    """On the offers with id 1 of two shops."""
    left, right = ({"shop": shop, "offer_id": "1"} for shop in (left, right))
    return {"left": left, "right": right, "same": same, "reviewer": reviewer}


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def message(content, **place):
    return Message(
        as_bytes(content), Origin(file="test"), verdict=isinstance(content, dict) and "reviewer" in content, **place
    )


def made_up_feed(products, shops=3):
    """Each shop lists every product in its own words. An offer's id is its product's label."""
    pick = random.Random(5)
    kinds = ["kettle", "cordless drill", "monitor", "vacuum cleaner", "toaster", "headphones", "printer"]
    feed = []
    for number in range(products):
        brand = "".join(pick.choices("bdfgklmnprstv", k=3)).replace("", "o")[1:]
        letters, digits, kind = "".join(pick.choices("ABCDEFGHKMX", k=2)), 1000 + 37 * number, pick.choice(kinds)
        titles = [f"{brand} {letters}-{digits} {kind}", f"{brand} {kind} {letters}{digits}".upper()]
        feed += [offer(f"shop-{shop}", titles[shop % 2], str(number), price=50 + shop) for shop in range(shops)]
    pick.shuffle(feed)
    return feed


def write_feed(path, contents):
    Path(path).write_bytes(b"".join(as_bytes(content) + b"\n" for content in contents))
    return Path(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def groups(rows):
    """The offers of each product, whatever its id."""
    members = {}
    for row in rows:
        members.setdefault(row["product_id"], set()).add((row["shop"], row["offer_id"]))
    return set(map(frozenset, members.values()))


def run(*arguments, status=0, **options):
    done = subprocess.run([OFFERMATCH, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def invoke(*arguments):
    """A command in this process, which saves its start-up. It raises what the command would print as an error."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


class Harness:
    """A matcher, and a consumer that keeps the latest event of each key."""

    def __init__(self, matcher):
        self.matcher, self.catalog = matcher, matcher.catalog
        self.decisions, self.products, self.dead_letters, self.events = {}, {}, [], []

    def send(self, *contents, index=True):
        """One batch. Returns its decisions."""
        messages = [each if isinstance(each, Message) else message(each) for each in contents]
        return self.settle(self.matcher.prepare(messages), index)

    def fail_to_commit(self, prepared):
        outage = Unavailable("The catalog", "down", "Wait.")
        with mock.patch.object(self.catalog, "commit", side_effect=outage), pytest.raises(Unavailable):
            self.matcher.settle(prepared)

    def shops(self):
        """The shops of each product, by the latest decisions."""
        live = (each for each in self.decisions.values() if each["product_id"])
        return {"".join(sorted(shop for shop, _ in group)) for group in groups(live)}

    def settle(self, prepared, index=True):
        self.outcomes = self.matcher.settle(prepared)
        if index:
            Indexer(self.catalog, self.matcher.index, self.matcher.step).advance()
        decisions = []
        for sequence, topic, key, value in self.catalog.outbox(100_000):
            event = json.loads(value)
            self.events.append((topic, event))
            if topic == "dead-letters":
                self.dead_letters.append(event)
            elif topic == "products":
                self.products[key.decode()] = event
            else:
                self.decisions[key.decode()] = event
                decisions.append(event)
            last = sequence
        if self.catalog.outbox(1):
            self.catalog.mark_sent(last)
        return decisions
