"""`match` beside its peers, on the same offers in one run: `files.py DATA`."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common import Run, Stream, offermatch, print_table, run, scratch_folder
from generator import Generator, write_feed

RUNS = 3
STORED = 50_000
STREAMS = ("pricerunner", "shopee")
BLANK_LINES = 100_000  # enough for `match` to start as it does for a large feed


def match(offers: Path, out: Path, policy: str = "best-guess") -> tuple[float, Run]:
    finished = offermatch("match", offers, "--out", out, "--policy", policy, "--json")
    return finished.json()["messages"] / finished.json()["seconds"], finished


class Result(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    assignments: Path


def peer(name: str, runs: int, *arguments: Path) -> Result:
    finished = run(sys.executable, Path(__file__).with_name("peers.py"), name, runs, *arguments)
    return Result(**finished.json(), peak_megabytes=finished.peak_megabytes, assignments=arguments[-1])


def own(offers: Path, policy: str, scratch: Path) -> tuple[Result, dict[str, float]]:
    """Its CPU time is the whole command's, less that of one with no offer."""
    (nothing := scratch / "nothing.jsonl").write_text("\n" * BLANK_LINES)
    starting = min(match(nothing, scratch / "idle")[1].cpu_seconds for _ in range(2))
    folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(RUNS)]
    _, finished, out = sorted(((*match(offers, out, policy), out) for out in folders), key=lambda r: r[0])[RUNS // 2]
    summary, cpu_seconds = finished.json(), finished.cpu_seconds - starting
    return Result(summary["seconds"], cpu_seconds, finished.peak_megabytes, out / "assignments.jsonl"), summary["steps"]


def side_by_side(data: Path, name: str, scratch: Path) -> float:
    """Returns Splink's rate."""
    stream, train = Stream(data, name), Stream(data, name, "train")
    with gzip.open(stream.offers) as file:
        count = len(file.readlines())
    results = {
        "Splink": peer("splink_matcher", RUNS, train.offers, train.labels, stream.offers, scratch / "splink.jsonl"),
        "textbook matcher": peer("textbook_matcher", 1, stream.offers, scratch / "textbook.jsonl"),
    }
    for policy in ("careful", "best-guess"):
        results[f"match, {policy}"], steps = own(stream.offers, policy, scratch)
    splink = results["Splink"].seconds
    print_table(
        [
            {name: label, "offers a second": round(count / each.seconds), "times Splink": splink / each.seconds}
            | {"CPU µs an offer": round(each.cpu_seconds / count * 1e6), "peak MB": round(each.peak_megabytes)}
            | {"mean F1": stream.score(each.assignments)["mean_f1"]}
            for label, each in results.items()
        ]
    )
    print_table([{"µs a new offer": "match"} | {step: round(each / count * 1e6) for step, each in steps.items()}])
    return count / splink


def on_a_catalog(data: Path, splink_rate: float, scratch: Path) -> None:
    generator = Generator(data)
    offers = list(islice(generator.offers(), STORED))
    dearer = [offer | {"price": round(offer["price"] * 1.02 + 0.01, 2)} for offer in offers]
    works = {
        "new offers": offers,
        "price changes": dearer,
        "price changes, shuffled": random.Random(0).sample(dearer, STORED),
        "repeats": offers[1:],  # the very same file would be skipped unread
        "repeats, shuffled": random.Random(0).sample(offers, STORED),
        "a day's mix": islice(generator.traffic(STORED), 4 * STORED),
    }
    rows, stored = [], scratch / "stored"
    for work, messages in works.items():
        out = shutil.copytree(stored, scratch / work) if rows else stored
        feed = write_feed(messages, scratch / "feed.jsonl")
        os.sync()  # or the first commit would wait for the copy to reach the disk
        rate, finished = match(feed, out, "careful")
        rows.append(
            {f"{STORED:,} offers": work, "messages a second": round(rate), "times Splink": rate / splink_rate}
            | {"peak MB": round(finished.peak_megabytes)}
            | {"catalog bytes an offer": (out / "catalog.db").stat().st_size // STORED}
        )
    print_table(rows)


def starting_up() -> None:
    titles = ("Bosch SMS46MI08E dishwasher 60 cm silver", "bosch serie 4 sms46mi08e freestanding dishwasher")
    commands = {"--help": ["--help"], "compare": ["compare", *titles]}
    print_table(
        [
            {"offermatch": name, "seconds": sorted(offermatch(*command).seconds for _ in range(RUNS))[RUNS // 2]}
            for name, command in commands.items()
        ]
    )


if __name__ == "__main__":
    with scratch_folder() as folder:
        rates = [side_by_side(Path(sys.argv[1]), name, folder) for name in STREAMS]
        on_a_catalog(Path(sys.argv[1]), rates[0], folder)
    starting_up()
