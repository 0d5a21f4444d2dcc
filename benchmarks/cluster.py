"""One warm worker on a fresh catalog and fresh topics, inside the stack, and a reader of its decisions."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
from common import OFFERMATCH
from confluent_kafka import Consumer, Producer
from prometheus_client.parser import text_string_to_metric_families

METRICS = "127.0.0.1:19464"
PATIENCE_SECONDS = 300
WARM_UP = {"shop": "warm-up", "offer_id": "1", "title": "warm-up"}
READING = {"auto.offset.reset": "earliest", "topic.metadata.refresh.interval.ms": 500, "fetch.wait.max.ms": 20}


@dataclass
class Worker:
    process: subprocess.Popen
    producer: Producer
    consumer: Consumer
    topic: str

    def send(self, offer: dict) -> None:
        self.producer.produce(self.topic, json.dumps(offer), f"{offer['shop']}/{offer['offer_id']}")

    def arrivals(self, count: int, wait: float = 0.05) -> list[tuple[float, dict]]:
        """For this many offers: when its first decision was read, and its latest one so far."""
        first: dict[bytes, float] = {}
        latest: dict[bytes, bytes] = {}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(first) < count:
            if time.monotonic() > deadline or self.process.poll() is not None:
                sys.exit(f"only {len(first):,} of {count:,} offers have a decision")
            records, now = self.consumer.consume(1_000, wait), time.time()
            for each in records:
                if not each.error():
                    first.setdefault(each.key(), now)
                    latest[each.key()] = each.value()
        return [(at, json.loads(latest[key])) for key, at in first.items()]

    def seconds(self) -> dict[str, float]:
        """By step, and of the worker's CPU."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{METRICS}/metrics") as reply:
            families = text_string_to_metric_families(reply.read().decode())
        samples = [each for family in families for each in family.samples]
        steps = {each.labels["step"]: each.value for each in samples if each.name == "offermatch_step_seconds_total"}
        return steps | {"worker CPU": next(each.value for each in samples if each.name == "process_cpu_seconds_total")}


@contextmanager
def warm_worker(*flags: str) -> Iterator[Worker]:
    name, kafka = f"bench_{uuid.uuid4().hex[:8]}", os.environ["STACK_KAFKA"]
    with psycopg.connect(os.environ["STACK_POSTGRES"], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    os.environ |= {
        "OFFERMATCH_KAFKA": kafka,
        "OFFERMATCH_TRITON": os.environ["STACK_TRITON"],
        "OFFERMATCH_MILVUS": os.environ["STACK_MILVUS"],
        "OFFERMATCH_CATALOG": re.sub(r"[^/]+$", name, os.environ["STACK_POSTGRES"]),
        "OFFERMATCH_TOPIC_PREFIX": f"{name}.",
    }
    client = {"bootstrap.servers": kafka, "log_level": 0}
    process = subprocess.Popen([OFFERMATCH, "worker", "--policy", "best-guess", "--metrics", METRICS, *flags])
    worker = Worker(process, Producer(client), Consumer(client | READING | {"group.id": name}), f"{name}.offers")
    try:
        while worker.topic not in worker.producer.list_topics(timeout=PATIENCE_SECONDS).topics and not process.poll():
            time.sleep(0.2)
        worker.consumer.subscribe([f"{name}.decisions"])
        worker.send(WARM_UP)
        worker.arrivals(1)
        yield worker
    finally:
        worker.consumer.close()
        process.terminate()
        process.wait()
