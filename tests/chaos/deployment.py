"""One catalog and its topics on the local stack, with worker processes."""

import json
import os
import signal
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import psycopg
from confluent_kafka import Producer
from kafka_support import read_records
from standbys import STANDBY_PORT
from support import OFFERMATCH, eventually, server
from watch_support import free_address

from chaos.evidence import Record, read_catalog
from chaos.traffic import OWN_TOPIC
from offermatch.services.domain.errors import Unavailable
from offermatch.streams.topics import Cluster

PARTITIONS = 6
PATIENCE_SECONDS = 300


@dataclass
class Worker:
    name: str
    process: subprocess.Popen
    log: Path
    metrics: str


class Deployment:
    def __init__(self, folder, batch_size):
        name = f"chaos_{uuid.uuid4().hex[:8]}"
        self._folder, self._batch_size = folder, batch_size
        self.cluster, self.catalog = (
            Cluster(server("KAFKA"), f"{name}."),
            server("POSTGRES").rpartition("/")[0] + f",127.0.0.1:{STANDBY_PORT}/{name}",
        )
        self.workers, self._started, self.ends, self.deleted_inputs = [], [], {}, []
        folder.mkdir(parents=True, exist_ok=True)
        with psycopg.connect(server("POSTGRES"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        topics = [*self.cluster.topics, self.cluster.topic(OWN_TOPIC)]
        self.cluster.create_missing(topics, PARTITIONS)
        eventually(lambda: not self.cluster.missing(topics))

    def environment(self, client):
        settings = {
            **{each: server(each) for each in ("KAFKA", "TRITON", "MILVUS")},
            "CATALOG": self.catalog,
            "TOPIC_PREFIX": self.cluster.prefix,
            "KAFKA_OPTIONS": json.dumps({"client.id": client}),
        }
        return os.environ | {f"OFFERMATCH_{each}": value for each, value in settings.items()}

    def start_worker(self):
        name, metrics = f"worker{len(self._started)}", free_address()
        command = ["worker", "--policy", "best-guess", "--metrics", metrics, "--batch-size", str(self._batch_size)]
        log = self._folder / f"{name}.log"
        with log.open("w") as file:
            process = subprocess.Popen([OFFERMATCH, *command], env=self.environment(name), stderr=file)
        worker = Worker(name, process, log, metrics)
        self.workers.append(worker)
        self._started.append(worker)
        self.wait(lambda: "ready" in log.read_text())
        return worker

    def end_worker(self, worker, how):
        self.workers.remove(worker)
        worker.process.send_signal(how)

    def wait(self, condition):
        """No worker may end by itself meanwhile: recovery takes no restart."""

        def alive_and_met():
            for worker in self.workers:
                assert worker.process.poll() is None, (
                    f"{worker.name} ended with {worker.process.returncode}:\n{worker.log.read_text()[-3000:]}"
                )
            try:
                return condition()
            except Unavailable as error:
                print(f"    the run waits: {error}", flush=True)
                return False

        return eventually(alive_and_met, PATIENCE_SECONDS)

    def is_member(self, worker):
        return any(member.startswith(f"{worker.name}-") for member in self.cluster.members())

    def complaints(self, dependency):
        return sum(worker.log.read_text().count(f"waits: {dependency}") for worker in self._started)

    def send(self, messages):
        ids = self.wait(lambda: [self.cluster.topic_ids({self.cluster.topic(topic) for topic, _, _ in messages})])[0]

        def delivered(error, record):
            assert not error, error
            self.ends[f"kafka:{ids[record.topic()]}:{record.partition()}"] = record.offset() + 1

        producer = Producer(self.cluster.client_config() | {"max.in.flight": 1, "on_delivery": delivered})
        for topic, key, value in messages:
            producer.produce(self.cluster.topic(topic), value, key)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def unfinished(self, sources=""):
        """Messages past the catalog's positions, and events in its outbox."""
        with psycopg.connect(self.catalog) as connection:
            positions = dict(connection.execute("select source, next_offset from positions"))
            [unsent] = connection.execute("select count(*) from outbox").fetchone()
        return sum(end - positions.get(name, 0) for name, end in self.ends.items() if sources in name), unsent

    def gaps(self):
        with psycopg.connect(self.catalog) as connection:
            return connection.execute("select cause, first_offset, end_offset from gaps order by noticed_at").fetchall()

    def records(self, *topics):
        ids = self.cluster.topic_ids([self.cluster.topic(topic) for topic in topics])
        return [
            Record(
                topic,
                f"kafka:{ids[each.topic()]}:{each.partition()}",
                each.partition(),
                each.offset(),
                each.key(),
                each.value(),
            )
            for topic in topics
            for each in read_records(self.cluster, topic)
        ]

    def at_rest(self):
        """Once all is done: the input, the output and the catalog."""
        left = self.unfinished()
        while left != (0, 0):  # a long backlog may take its time, as long as it moves
            [left] = self.wait(lambda before=left: (now := self.unfinished()) != before and [now])
        for worker in list(self.workers):
            self.end_worker(worker, signal.SIGTERM)
            assert worker.process.wait(PATIENCE_SECONDS) == 0, worker.log.read_text()[-3000:]
        inputs = self.deleted_inputs + self.records("offers", OWN_TOPIC, "verdicts")
        return inputs, self.records("decisions", "products", "dead-letters"), read_catalog(self.catalog)

    def close(self):
        for worker in self._started:
            worker.process.kill()
            worker.process.wait()
