"""A test stream from `publish` to the decisions topic, through all four servers: `kafka.py DATA`, inside the stack."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path

import psycopg
from common import OFFERMATCH, Stream, offermatch, print_table
from confluent_kafka import Consumer
from prometheus_client.parser import text_string_to_metric_families

METRICS = "127.0.0.1:19464"
PATIENCE_SECONDS = 300
WARM_UP = {"shop": "warm-up", "offer_id": "1", "title": "warm-up"}


def scrape() -> dict[str, float]:
    """Seconds by step, and the worker's CPU seconds."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{METRICS}/metrics") as reply:
        samples = [each for family in text_string_to_metric_families(reply.read().decode()) for each in family.samples]
    steps = {each.labels["step"]: each.value for each in samples if each.name == "offermatch_step_seconds_total"}
    return steps | {"worker CPU": next(each.value for each in samples if each.name == "process_cpu_seconds_total")}


def decisions(consumer: Consumer, worker: subprocess.Popen, count: int) -> list[dict]:
    latest: dict[bytes, dict] = {}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(latest) < count:
        if time.monotonic() > deadline or worker.poll() is not None:
            sys.exit(f"only {len(latest):,} of {count:,} offers have a decision")
        latest |= {each.key(): json.loads(each.value()) for each in consumer.consume(1_000, 0.05) if not each.error()}
    return list(latest.values())


def main(data: Path, scratch: Path) -> None:
    stream = Stream(data, "pricerunner")
    summary = offermatch("match", stream.offers, "--out", scratch, "--policy", "best-guess", "--json").json()
    count, on_files = summary["messages"], stream.score(scratch / "assignments.jsonl")["mean_f1"]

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
    (scratch / "warm-up.jsonl").write_text(json.dumps(WARM_UP))
    offermatch("publish", scratch / "warm-up.jsonl")
    worker = subprocess.Popen([OFFERMATCH, "worker", "--policy", "best-guess", "--metrics", METRICS])
    reading = {"auto.offset.reset": "earliest", "topic.metadata.refresh.interval.ms": 500, "fetch.wait.max.ms": 20}
    consumer = Consumer({"bootstrap.servers": kafka, "group.id": name, "log_level": 0} | reading)
    try:
        consumer.subscribe([f"{name}.decisions"])
        decisions(consumer, worker, 1)  # start-up is left out
        before, started = scrape(), time.perf_counter()
        offermatch("publish", stream.offers)
        decided = decisions(consumer, worker, count)
        seconds, after = time.perf_counter() - started, scrape()
    finally:
        consumer.close()
        worker.terminate()
        worker.wait()

    (scratch / "kafka.jsonl").write_text("\n".join(map(json.dumps, decided)))
    on_kafka = stream.score(scratch / "kafka.jsonl")["mean_f1"]
    print_table(
        [
            {"path": "match", "decisions": count, "a second": round(count / summary["seconds"]), "mean F1": on_files},
            {
                "path": "four servers",
                "decisions": len(decided),
                "a second": round(count / seconds),
                "mean F1": on_kafka,
            },
        ]
    )
    print_table(
        [{"µs a new offer": "worker"} | {key: round((after[key] - before[key]) / count * 1e6) for key in after}]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as folder:
        main(Path(sys.argv[1]), Path(folder))
