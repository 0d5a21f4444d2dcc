"""Each fault is a block: it has struck when the block begins, and is mended when the block ends."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg
from kafka_support import cut_log, make_again, open_transaction
from pymilvus import MilvusClient
from standbys import STACK_PORT, STANDBY_PORT, configure, promote, started, wait_for_standby
from support import OFFERMATCH, ROOT, server
from watch_support import scrape, troubles

from chaos.deployment import PARTITIONS
from chaos.traffic import OWN_TOPIC

_CALLED = {"kafka": "Kafka", "triton": "Triton", "milvus": "Milvus", "postgres": "The catalog"}
_CHECK = {"kafka": "kafka", "triton": "encoder", "milvus": "index", "postgres": "catalog"}


def stack(*arguments):
    subprocess.run([ROOT / "infra/stack/stack.sh", *arguments], check=True)


@contextmanager
def end_worker(how, run):
    worker = run.pick.choice(run.site.workers)
    run.load()
    run.site.end_worker(worker, how)
    yield
    worker.process.wait(120)
    run.site.start_worker()


@contextmanager
def freeze_worker(run):
    worker = run.pick.choice(run.site.workers)
    run.site.wait(lambda: run.site.is_member(worker))
    run.load()
    worker.process.send_signal(signal.SIGSTOP)
    yield
    run.site.wait(lambda: not run.site.is_member(worker))
    run.send(run.traffic.filler(200))  # for the others to overtake it with
    run.sleep(3)
    worker.process.send_signal(signal.SIGCONT)


@contextmanager
def join_worker(run):
    """One more than usual; or, where a worker is to be alone, its successor."""
    if run.workers == 1:
        alone = run.site.workers[0]
        run.site.end_worker(alone, signal.SIGTERM)
        alone.process.wait(120)
        run.send(run.traffic.filler(2_000))
    worker = run.site.start_worker()
    run.load(until=lambda: run.site.is_member(worker))
    yield
    if run.workers > 1:
        run.site.end_worker(run.pick.choice(run.site.workers), signal.SIGTERM)


@contextmanager
def crash_server(name, run, damage=lambda: None):
    run.site.wait(lambda: not any(map(_down, run.site.workers)))
    run.load()
    complaints = run.site.complaints(_CALLED[name])
    stack("kill", name)
    damage()
    doctor = subprocess.Popen([OFFERMATCH, "doctor"], env=run.site.environment("doctor"), stdout=subprocess.PIPE)
    try:
        if name != "postgres":
            yield
        if name in ("triton", "milvus"):
            run.send(run.traffic.planted())  # a change of price needs neither
        run.site.wait(lambda: run.site.complaints(_CALLED[name]) > complaints)
        _see_it_named(name, run.site, doctor)
    finally:
        stack("start", name)
    if name == "postgres":
        yield  # only now can it say what was unfinished


def _down(worker):
    return {name for name, up in scrape(worker.metrics, "dependency_up").items() if not up}


def _see_it_named(name, site, doctor):
    """By every worker's probe and metrics, and by `doctor`; and no other server is."""
    site.wait(lambda: all(_down(each) == {name} and name in troubles(each.metrics) for each in site.workers))
    assert not any(troubles(each.metrics, "healthz") for each in site.workers)
    assert any(scrape(each.metrics, "dependency_errors_total")[name] for each in site.workers)
    lines = doctor.communicate()[0].decode().splitlines()
    losses = ["input"] if name in ("triton", "milvus") and site.gaps() else []
    assert [line.split()[1] for line in lines if line.startswith("FAILED")] == [_CHECK[name], *losses]


@contextmanager
def make_topic_again(run):
    """What a deleted topic still held is lost to anybody, so this one is read to its end while the others are not."""
    site, topic = run.site, run.site.cluster.topic(OWN_TOPIC)
    topic_id = site.wait(lambda: site.cluster.topic_ids([topic]))[topic]
    site.wait(lambda: not site.unfinished(topic_id)[0])
    site.deleted_inputs += site.records(OWN_TOPIC)
    run.held_back = []
    run.load()
    make_again(site.cluster, OWN_TOPIC, PARTITIONS)
    yield
    held, run.held_back = run.held_back, None
    run.send(held + run.traffic.planted())


@contextmanager
def cut_a_log(run):
    """Kafka crashes, and loses the end of a partition. That was decided, since what nobody has read is just gone."""
    site, versions, gaps = run.site, run.traffic.versions_of_one_offer(50), run.site.gaps()
    run.send(versions[:20])
    run.held_back = []
    lost = [each for each in site.records(OWN_TOPIC) if each.key == versions[0][1]]
    site.wait(lambda: not site.unfinished(lost[0].source)[0])
    site.deleted_inputs += lost
    with crash_server("kafka", run, partial(cut_log, site.cluster, OWN_TOPIC, lost[0].offset, lost[0].partition)):
        yield
    held, run.held_back = run.held_back, None
    run.send(versions[20:] + held)  # the log grows past the position again
    assert site.wait(lambda: site.gaps()[len(gaps) :]) == [("truncated", lost[0].offset, lost[-1].offset + 1)]


@contextmanager
def hold_a_transaction_open(run):
    """Offers wait behind it, and the metrics say so. Then it is aborted: its own offers must never be decided."""
    site, offers = run.site, [{"shop": "aborted", "offer_id": str(n), "title": "Never sent"} for n in range(60)]
    run.load()
    with open_transaction(site.cluster, "offers", [(each["offer_id"], json.dumps(each)) for each in offers]):
        run.send(run.traffic.filler(200))
        site.wait(lambda: _total(site, "open_transaction_seconds") and _total(site, "lag_messages") >= len(offers))
        yield


def _total(site, metric):
    return sum(sum(scrape(each.metrics, metric).values()) for each in site.workers)


@contextmanager
def fail_over(run):
    """To a standby, by a planned switch that leaves the old primary read-only. Then back, after a crash."""
    site, data = run.site, Path(server("DATA"), "postgres/cluster")
    with started(STANDBY_PORT, standby_of=STACK_PORT) as standby:
        try:
            wait_for_standby(STACK_PORT)
            configure(STACK_PORT, "primary_conninfo", f"host=127.0.0.1 port={STANDBY_PORT} user=postgres")
            run.load()
            stack("stop", "postgres")
            (data / "standby.signal").touch()
            shutil.chown(data / "standby.signal", data.owner())
            stack("start", "postgres")
            promote(STANDBY_PORT)
            configure(STANDBY_PORT, "synchronous_standby_names", "*")
            wait_for_standby(STANDBY_PORT, "sync")
            site.wait(lambda: not any(map(_down, site.workers)))
            run.load()
            standby.crash()
            yield
        finally:
            stack("start", "postgres")
            promote(STACK_PORT)
            configure(STACK_PORT, "primary_conninfo", "")
    site.wait(lambda: not any(map(_down, site.workers)))


@contextmanager
def wipe_index(run):
    with psycopg.connect(run.site.catalog) as connection:
        [catalog_id] = connection.execute("select catalog_id from state").fetchone()
    client = MilvusClient(server("MILVUS"))
    [name] = run.site.wait(lambda: [each for each in client.list_collections() if catalog_id in each])
    run.load()
    client.drop_collection(name)
    yield
    client.close()
    run.send(run.traffic.planted())


# With how often each comes, once every one has.
FAULTS = {
    "kill -9": (partial(end_worker, signal.SIGKILL), 10),
    "freeze": (freeze_worker, 4),
    "leave": (partial(end_worker, signal.SIGTERM), 3),
    "join": (join_worker, 3),
    **{f"{name} crash": (partial(crash_server, name), 1) for name in _CALLED},
    "topic made again": (make_topic_again, 2),
    "log cut": (cut_a_log, 1),
    "open transaction": (hold_a_transaction_open, 2),
    "failover": (fail_over, 1),
    "index wiped": (wipe_index, 2),
}
