"""The long fault run, on real offers. Inside the stack, from tests/: `python -m chaos DATA`."""

import argparse
import csv
import gzip
import json
import random
import runpy
import sys
from pathlib import Path

from support import ROOT

from chaos.checker import check
from chaos.running import FaultRun

STREAMS = ("pricerunner", "shopee", "abt-buy", "altosight", "polish-household", "israel-grocery")
LARGEST_F1_GAP = 0.01


def real_offers(data, seed):
    """The test streams, shuffled into each other, each in its own order. Shops and labels take its name."""
    streams = []
    for name in STREAMS:
        folder = data / "streams" / name
        with (folder / "test.labels.csv").open(encoding="utf-8", newline="") as file:
            labels = {(row["shop"], row["offer_id"]): row["label"] for row in csv.DictReader(file)}
        with gzip.open(folder / "test.offers.jsonl.gz") as file:
            offers = list(map(json.loads, file))
        labelled = (
            (each | {"shop": f"{name}/{each['shop']}"}, (name, labels[each["shop"], each["offer_id"]]))
            for each in offers
        )
        streams += [iter(list(labelled))] * len(offers)
    random.Random(seed).shuffle(streams)
    return list(map(next, streams))


def report(title, evidence, labels):
    live = {key: each["product_id"] for key, each in evidence.catalog.offers.items() if key in labels}
    score = runpy.run_path(str(ROOT / "tools/score.py"))["stream_scores"]
    f1, breaches = score([labels[key] for key in live], list(live.values()))["mean_f1"], check(evidence)
    print(
        f"{title}: {len(evidence.inputs):,} messages, {evidence.catalog.sequence:,} events, "
        f"{len(evidence.outputs) - evidence.catalog.sequence:,} delivered again, "
        f"{len(evidence.catalog.verdicts):,} standing verdicts, mean F1 {f1:.4f}, "
        f"{sum(map(len, breaches.values()))} breaches",
        flush=True,
    )
    for number, found in breaches.items():
        print(f"  guarantee {number}, {len(found):,} times:", *found[:5], sep="\n    ")
    return f1, breaches


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/model.md describes")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--offers", type=int, help="only the first so many")
    parser.add_argument("--batch-size", type=int, default=32, help="small, so that many batches are in flight")
    parser.add_argument("--logs", type=Path, default=ROOT / "build/chaos")
    given = parser.parse_args()
    labelled = real_offers(given.data, given.seed)[: given.offers]
    run = FaultRun(labelled, seed=given.seed, workers=given.workers, faults=given.faults)
    faulty = run(given.logs / "faults", given.batch_size)
    f1, breaches = report(f"{given.workers} workers, {len(run.struck)} faults", faulty, run.traffic.labels)
    quiet = run.quietly(given.logs / "quiet", given.batch_size)
    quiet_f1, quiet_breaches = report("1 worker, no faults", quiet, run.traffic.labels)
    sys.exit(int(bool(breaches or quiet_breaches) or abs(f1 - quiet_f1) > LARGEST_F1_GAP))


main()
