"""The review queue and the audit, with labels in place of people: `reviewing.py DATA [PART...]`."""

import argparse
import csv
import json
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import Stream, offermatch, print_table

from offermatch.services.domain.offers import split_key, unpack_vectors
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.labels import read_labels
from offermatch.services.indexer import Indexer
from offermatch.services.review.audit import audit_catalog
from offermatch.services.review.desk import Desk, Refused
from offermatch.services.review.progress import progress
from offermatch.services.runtime.model import SHIPPED
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert, open_matcher, warm_up
from offermatch.services.training.examples import earlier_candidates

MOVED = 0.03
ANSWERS = 500
NAME = "labels"


def profiles_of(stream: Stream) -> list:
    return Expert.load(Settings()).profiles(list(read_offers([Feed.at(stream.offers)], print).values()))


def matched(stream: Stream, scratch: Path, *options: object) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    offermatch("match", stream.offers, "--out", out, *options)
    return out


@contextmanager
def desk_in(folder: Path) -> Iterator[Desk]:
    with open_matcher(Settings(), str(folder / "catalog.db")) as matcher:
        warm_up(matcher)
        yield Desk(matcher.catalog, lambda messages: matcher.settle(matcher.prepare(messages)))
        Indexer(matcher.catalog, matcher.index, matcher.step).advance()


def answer_queue(desk: Desk, labels: dict[str, str], most: float = np.inf) -> int:
    answered = 0
    while answered < most and (question := desk.next(NAME)):
        try:
            desk.answer(question.question_id, NAME, labels[question.left.key] == labels[question.right.key])
            answered += 1
        except Refused:
            desk.skip(question.question_id, NAME)
    return answered


def scores_of(desk: Desk, labels: dict[str, str]) -> dict:
    rows = {(row["shop"], row["offer_id"]): row["product_id"] for row in desk.catalog.assignments()}
    measures = Grouping(codes(labels.values()), codes(rows[split_key(key)] for key in labels)).measures()
    return {name: float(np.sum(measures[name][0]) / np.sum(measures[name][1])) for name in ("precision", "recall")}


def audit(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """True products, with some offers moved to the product of their nearest neighbour."""
    stream = Stream(given.data, "pricerunner", given.split)
    labels, profiles, pick = read_labels(stream.labels), profiles_of(stream), random.Random(1)
    vectors, places = unpack_vectors([each.vector for each in profiles]), dict(labels)
    for at in pick.sample(range(len(profiles)), round(MOVED * len(profiles))):
        nearest = (labels[profiles[other].key] for other in np.argsort(-(vectors @ vectors[at])))
        places[profiles[at].key] = next(label for label in nearest if label != labels[profiles[at].key])
    moved = {key for key in labels if places[key] != labels[key]}
    with (scratch / "places.csv").open("w", newline="") as file:
        rows = [(*split_key(key), place) for key, place in places.items()]
        csv.writer(file).writerows([("shop", "offer_id", "product_id"), *rows])
    catalog = ["--catalog", scratch / "audited.db"]
    offermatch("catalog", "import", stream.offers, "--assignments", scratch / "places.csv", *catalog)
    (scratch / "rules.toml").write_text('[rules]\ncolour = "ignored"\n')  # as in these labels
    ran = offermatch("catalog", "audit", *catalog, "--json", "--config", scratch / "rules.toml")
    found = ran.json()

    def row(name: str, flags: list[dict], same: bool) -> dict:
        right = [each for each in flags if (labels[each["left"]] == labels[each["right"]]) == same]
        asked = moved & {each[side] for each in right for side in ("left", "right")}
        figures = {"flags": len(flags), "right": len(right) / max(len(flags), 1)}
        return {"findings": name} | figures | ({} if same else {"moved offers found": len(asked) / len(moved)})

    return [
        row("strays", found["strays"], False) | {"moved": len(moved), "CPU s": ran.cpu_seconds},
        row("strays and oddities", found["strays"] + found["oddities"], False),
        row("twins", found["twins"], True),
    ]


def answers(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """`careful`, then every review answered, then the findings of one audit."""
    stream = Stream(given.data, "shopee", given.split)
    folder, labels = matched(stream, scratch), read_labels(stream.labels)
    with desk_in(folder) as desk:
        rows = [{"after": "matching", "answers": 0} | scores_of(desk, labels)]
        rows.append({"after": "the reviews", "answers": answer_queue(desk, labels)} | scores_of(desk, labels))
        done = audit_catalog(Settings(), str(folder / "catalog.db"), 0, lambda _: None)
        rows.append({"after": "an audit too", "answers": answer_queue(desk, labels)} | scores_of(desk, labels))
    for name, flags, same in (("strays", done.strays + done.oddities, False), ("twins", done.twins, True)):
        right = sum((labels[each.left_key] == labels[each.right_key]) == same for each in flags)
        rows[-1][f"right {name}"] = f"{right} of {len(flags)}"
    return rows


def learning(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """Answers from the train split, by the queue or on random candidate pairs; the same `train` for both."""
    taught, test = Stream(given.data, "shopee", "train"), Stream(given.data, "shopee", given.split)
    queued, labels = matched(taught, scratch), read_labels(taught.labels)
    drawn = shutil.copytree(queued, scratch / "drawn")
    with desk_in(queued) as desk:
        answer_queue(desk, labels, ANSWERS)
    profiles = profiles_of(taught)
    with desk_in(drawn) as desk:
        for pair in random.Random(given.seed).sample(earlier_candidates(profiles), ANSWERS):
            left, right = (profiles[at].key for at in pair)
            desk.rule(left, right, labels[left] == labels[right], NAME)
    rows = []
    for name, folder in (("shipped", None), ("queue", queued), ("random", drawn)):
        model = scratch / f"model-{name}" if folder else SHIPPED
        if folder:
            offermatch("train", "--from", SHIPPED, "--catalog", folder / "catalog.db", "--out", model)
        guess, careful = (
            test.score(matched(test, scratch, "--model", model, "--policy", policy) / "assignments.jsonl")
            for policy in ("best-guess", "careful")
        )
        del careful["mean_f1"]
        rows.append({"answers": name, "mean F1": guess["mean_f1"]} | careful)
    return rows


def speed(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """Milliseconds a call, on a catalog of four sets' offers, which leaves a long queue."""
    names = ("shopee", "pricerunner", "israel-grocery", "altosight")
    streams = [Stream(given.data, name, split) for split in ("train", "test") for name in names]
    lines = (each for one in streams for each in read_offers([Feed.at(one.offers)], print).values())
    with (scratch / "offers.jsonl").open("w") as file:
        for number, each in zip(range(given.offers), lines, strict=False):
            fields = {"shop": each.shop, "offer_id": str(number), "title": each.title, "category": each.category}
            print(json.dumps(fields | {"image_phash": each.image_phash}), file=file)
    offermatch("match", scratch / "offers.jsonl", "--out", scratch / "large")
    times: dict[str, list[np.ndarray]] = {}

    def timed(name: str, call, *arguments: object, **named: object):
        started = np.array([time.process_time(), time.perf_counter()])
        result = call(*arguments, **named)
        times.setdefault(name, []).append(1000 * ([time.process_time(), time.perf_counter()] - started))
        return result

    with desk_in(scratch / "large") as desk:
        timed("first refresh", desk.refresh)
        waiting, rare = progress(desk.catalog).size, [*desk.facets().shops][-1]
        for turn in range(200):
            timed("next, by a rare shop", desk.next, f"other {turn % 2}", shop=rare)
            if question := timed("next", desk.next, NAME):
                timed("answer", desk.answer, question.question_id, NAME, question.probability > 0.9)
            if turn % 10 == 0:
                for each in (desk.refresh, desk.facets):
                    timed(each.__name__, each)
                timed("progress", progress, desk.catalog)
    return [
        {"call": name, "waiting": waiting, "p99 ms": np.percentile(each, 99, axis=0)[1]}
        | dict(zip(("median CPU ms", "median ms"), np.median(each, axis=0), strict=True))
        for name, each in times.items()
    ]


def main() -> None:
    parts = {each.__name__: each for each in (audit, answers, learning, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts], help=", ".join(parts))
    parser.add_argument("--split", default="test", help="to measure on")
    parser.add_argument("--seed", type=int, default=1, help="of the random pairs")
    parser.add_argument("--offers", type=int, default=100_000, help="for speed")
    given = parser.parse_intermixed_args()
    for part in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(parts[part](given, Path(scratch)))


if __name__ == "__main__":
    main()
