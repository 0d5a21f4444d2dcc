"""`match` beside the textbook matcher, on the same offers in one run: `files.py DATA`."""

import gzip
import json
import statistics
import sys
import tempfile
from pathlib import Path

from common import TOOLS, Run, Stream, offermatch, print_table, run

RUNS = 3


def row(name: str, rate: float, finished: Run, **more: object) -> dict:
    return {"work": name, "messages a second": round(rate), "peak MB": round(finished.peak_megabytes), **more}


def match(feed: Path, out: Path) -> tuple[float, Run]:
    finished = offermatch("match", feed, "--out", out, "--policy", "best-guess", "--json")
    return finished.json()["messages"] / finished.json()["seconds"], finished


def priced(source: Path, target: Path, price: float, reverse: bool = False) -> Path:
    with gzip.open(source, "rt") as file:
        lines = [json.dumps(json.loads(line) | {"price": price}) for line in file]
    target.write_text("\n".join(lines[::-1] if reverse else lines))
    return target


def main(data: Path, scratch: Path) -> None:
    stream = Stream(data, "pricerunner")
    peer = run(sys.executable, TOOLS / "textbook_matcher.py", stream.offers, scratch / "textbook.jsonl")
    peer_rate = peer.json()["offers_per_second"]
    runs = [match(stream.offers, scratch / str(number)) for number in range(RUNS)]
    rate, median = statistics.median_low((rate, at) for at, (rate, _) in enumerate(runs))
    out, finished = scratch / str(median), runs[median][1]
    accuracy = stream.score(out / "assignments.jsonl")["mean_f1"]
    print_table(
        [
            row(
                "textbook matcher", peer_rate, peer, **{"mean F1": stream.score(scratch / "textbook.jsonl")["mean_f1"]}
            ),
            row("match: new offers", rate, finished, **{"mean F1": accuracy, "times textbook": rate / peer_rate}),
            row("match: price changes", *match(priced(stream.offers, scratch / "priced.jsonl", 10), out)),
            # In another order, since the very same file is skipped unread.
            row("match: repeats", *match(priced(stream.offers, scratch / "again.jsonl", 10, reverse=True), out)),
        ]
    )
    summary = finished.json()
    print_table(
        [{"µs a new offer": "match"} | {k: round(v / summary["messages"] * 1e6) for k, v in summary["steps"].items()}]
    )


if __name__ == "__main__":
    # Beside the checkout, not in the system's temporary folder, which may be in memory and make commits free.
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as folder:
        main(Path(sys.argv[1]), Path(folder))
