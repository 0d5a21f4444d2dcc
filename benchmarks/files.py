"""`match` beside its peers, on the same offers in one run: `files.py DATA`."""

import gzip
import random
import shutil
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from common import TOOLS, Run, Stream, offermatch, print_table, run, scratch_folder
from generator import Generator, write_feed

RUNS = 3
STORED = 50_000
SPLINK_WEIGHTS = {"pricerunner": 5, "shopee": 5}  # the best of 0, 2.5, 5, 7.5 and 10 on the train split
FEW = 300  # offers, for a run that is nearly all start-up

Contestant = Callable[[Path, Path], tuple[float, Run]]  # offers and a new folder for assignments.jsonl; gives its rate


def match(offers: Path, out: Path, policy: str = "best-guess") -> tuple[float, Run]:
    finished = offermatch("match", offers, "--out", out, "--policy", policy, "--json")
    return finished.json()["messages"] / finished.json()["seconds"], finished


def peer(script: str, before: tuple = (), after: tuple = ()) -> Contestant:
    def contestant(offers: Path, out: Path) -> tuple[float, Run]:
        out.mkdir()
        finished = run(sys.executable, TOOLS / script, *before, offers, out / "assignments.jsonl", *after)
        return finished.json()["offers_per_second"], finished

    return contestant


def side_by_side(data: Path, name: str, scratch: Path) -> float:
    """Returns Splink's rate."""
    stream, train = Stream(data, name), Stream(data, name, "train")
    with gzip.open(stream.offers) as file:
        lines = file.readlines()
    few = scratch / "few.jsonl.gz"
    few.write_bytes(gzip.compress(b"".join(each[:-1] + b" " * 400 + b"\n" for each in lines[:FEW]), compresslevel=0))
    contestants = {
        "Splink": (peer("splink_matcher.py", (train.offers, train.labels), (SPLINK_WEIGHTS[name],)), RUNS),
        "textbook matcher": (peer("textbook_matcher.py"), 1),
        "match, best-guess": (match, RUNS),
        "match, careful": (lambda offers, out: match(offers, out, "careful"), RUNS),
    }
    rows = []
    for label, (contestant, runs) in contestants.items():
        folders = [scratch / f"{name} {label} {number}" for number in range(runs + 1)]
        starting = contestant(few, folders.pop())[1].cpu_seconds
        rate, finished, out = sorted(((*contestant(stream.offers, out), out) for out in folders), key=lambda r: r[0])[
            runs // 2
        ]
        rows.append(
            {
                name: label,
                "offers a second": round(rate),
                "times Splink": rate / rows[0]["offers a second"] if rows else 1.0,
            }
            | {"CPU µs an offer": round((finished.cpu_seconds - starting) / (len(lines) - FEW) * 1e6)}
            | {"peak MB": round(finished.peak_megabytes), "mean F1": stream.score(out / "assignments.jsonl")["mean_f1"]}
        )
    print_table(rows)
    steps = finished.json()["steps"]
    print_table(
        [{"µs a new offer": "careful"} | {step: round(each / len(lines) * 1e6) for step, each in steps.items()}]
    )
    return rows[0]["offers a second"]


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
        rate, finished = match(write_feed(messages, scratch / "feed.jsonl"), out, "careful")
        rows.append(
            {f"{STORED:,} offers": work, "messages a second": round(rate), "times Splink": rate / splink_rate}
            | {"peak MB": round(finished.peak_megabytes)}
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
        rates = [side_by_side(Path(sys.argv[1]), name, folder) for name in SPLINK_WEIGHTS]
        on_a_catalog(Path(sys.argv[1]), rates[0], folder)
    starting_up()
