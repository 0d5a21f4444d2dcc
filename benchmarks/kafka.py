"""A test stream from `publish` to the decisions topic, through all four servers: `kafka.py DATA`, inside the stack."""

import json
import sys
import time
from pathlib import Path

from cluster import warm_worker
from common import Stream, offermatch, print_table, scratch_folder


def main(data: Path, scratch: Path) -> None:
    stream = Stream(data, "pricerunner")
    summary = offermatch("match", stream.offers, "--out", scratch, "--policy", "best-guess", "--json").json()
    count, on_files = summary["messages"], stream.score(scratch / "assignments.jsonl")["mean_f1"]

    with warm_worker() as worker:
        before, started = worker.seconds(), time.perf_counter()
        offermatch("publish", stream.offers)
        decided = [latest for _, latest in worker.arrivals(count)]
        seconds, after = time.perf_counter() - started, worker.seconds()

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
    with scratch_folder() as folder:
        main(Path(sys.argv[1]), folder)
