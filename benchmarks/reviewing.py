"""The review queue and the audit, with labels in place of people: `reviewing.py DATA [PART...]`."""

import argparse
import csv
import json
import random
import shutil
import string
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import picture_sets
from common import Stream, offermatch, print_table

from offermatch.services.domain.offers import split_key, unpack_vectors
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.labels import read_labels
from offermatch.services.indexer import Indexer
from offermatch.services.review.audit import audit_catalog
from offermatch.services.review.progress import progress
from offermatch.services.review.queue import EditRefused, ReviewQueue
from offermatch.services.runtime.model import SHIPPED
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher, warm_up
from offermatch.services.training.datasets import earlier_candidates

MOVED = 0.03
NEIGHBOURS = (1, 5)  # a misplaced offer goes to its nearest other product, or to one of its five nearest
AS_LABELLED = Settings(rules={"colour": "ignored"})  # pricerunner
ANSWERS = 500
NAME = "labels"


def profiles_of(stream: Stream) -> list:
    return LoadedModel.load(Settings()).profiles(list(read_offers([Feed.at(stream.offers)], print).values()))


def matched(stream: Stream, scratch: Path, *options: object) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    offermatch("match", stream.offers, "--out", out, *options)
    return out


@contextmanager
def queue_in(folder: Path) -> Iterator[ReviewQueue]:
    with open_matcher(Settings(), str(folder / "catalog.db")) as matcher:
        warm_up(matcher)
        yield ReviewQueue(matcher, matcher.settle)
        Indexer(matcher.catalog, matcher.index, matcher.step).advance()


def answer_queue(review_queue: ReviewQueue, labels: dict[str, str], most: float = np.inf) -> int:
    answered = 0
    while answered < most and (question := review_queue.next(NAME)):
        try:
            review_queue.answer({question.question_id: labels[question.left.key] == labels[question.right.key]}, NAME)
            answered += 1
        except EditRefused:
            review_queue.skip([question.question_id], NAME)
    return answered


def scores_of(review_queue: ReviewQueue, labels: dict[str, str]) -> dict:
    rows = {(row["shop"], row["offer_id"]): row["product_id"] for row in review_queue.catalog.assignments()}
    measures = Grouping(codes(labels.values()), codes(rows[split_key(key)] for key in labels)).measures()
    return {name: float(np.sum(measures[name][0]) / np.sum(measures[name][1])) for name in ("precision", "recall")}


def with_misplaced(stream: Stream, among: int, seed: int, scratch: Path) -> tuple[Path, set[str]]:
    """A catalog of the true products, with some offers moved to one of the `among` nearest others; and their keys."""
    labels, profiles, pick = read_labels(stream.labels), profiles_of(stream), random.Random(seed)
    vectors, places = unpack_vectors([each.vector for each in profiles]), dict(labels)
    for at in pick.sample(range(len(profiles)), round(MOVED * len(profiles))):
        nearest = dict.fromkeys(labels[profiles[other].key] for other in np.argsort(-(vectors @ vectors[at]))[:500])
        nearest.pop(labels[profiles[at].key], None)
        places[profiles[at].key] = pick.choice([*nearest][:among])
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with (folder / "places.csv").open("w", newline="") as file:
        rows = [(*split_key(key), place) for key, place in places.items()]
        csv.writer(file).writerows([("shop", "offer_id", "product_id"), *rows])
    offermatch("catalog", "import", stream.offers, "--assignments", folder / "places.csv", "--catalog", folder)
    return folder / "catalog.db", {key for key in labels if places[key] != labels[key]}


def audit(given: argparse.Namespace, scratch: Path) -> list[dict]:
    stream, rows = Stream(given.data, "pricerunner", given.split), []
    labels = read_labels(stream.labels)
    for among in NEIGHBOURS:
        catalog, moved = with_misplaced(stream, among, given.seed, scratch)
        started = time.process_time()
        done = audit_catalog(AS_LABELLED, str(catalog), 0, lambda _: None)
        run = {"among": among, "moved": len(moved), "CPU s": time.process_time() - started}
        kinds = {
            "strays": done.misplaced,
            "strays and oddities": done.misplaced + done.oddities,
            "twins": done.duplicates,
        }
        for name, flags in kinds.items():
            right = [each for each in flags if (labels[each.left_key] == labels[each.right_key]) == (name == "twins")]
            found = moved & {key for each in right for key in (each.left_key, each.right_key)}
            figures = {"flags": len(flags), "right": len(right) / max(len(flags), 1), "found": len(found) / len(moved)}
            rows.append(run | {"findings": name} | figures)
    return rows


def lookalikes(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """Each product of the grocery pictures is imported as two, under made-up titles with nothing in common."""
    rows, pick, feed = picture_sets.pictures(given.data, given.split, scratch), random.Random(given.seed), []
    titles = defaultdict(lambda: " ".join("".join(pick.choices(string.ascii_lowercase, k=7)) for _ in range(3)))
    for at, row in enumerate(rows):
        half = f"{row['label']}/{at % 2}"
        feed.append({"shop": row["image"], "offer_id": "1", "title": titles[half], "product_id": half})
    path = scratch / "halves.jsonl"
    path.write_text("".join(json.dumps(each | {"image_url": each["shop"]}) + "\n" for each in feed))
    model = ["--model", given.model] if given.model else []
    offermatch("catalog", "import", path, "--assignments", path, "--catalog", scratch, "--images", *model)
    flags = audit_catalog(Settings(model=given.model), str(scratch / "catalog.db"), 0, lambda _: None).lookalikes
    labels = {f"{row['image']}/1": row["label"] for row in rows}
    right = [labels[each.left_key] for each in flags if labels[each.left_key] == labels[each.right_key]]
    return [{"products": len({*labels.values()}), "flags": len(flags), "right": len(right)}]


def answers(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """`careful`, then every review answered, then the findings of one audit."""
    stream = Stream(given.data, "shopee", given.split)
    folder, labels = matched(stream, scratch), read_labels(stream.labels)
    with queue_in(folder) as review_queue:
        rows = [{"after": "matching", "answers": 0} | scores_of(review_queue, labels)]
        rows.append(
            {"after": "the reviews", "answers": answer_queue(review_queue, labels)} | scores_of(review_queue, labels)
        )
        done = audit_catalog(Settings(), str(folder / "catalog.db"), 0, lambda _: None)
        rows.append(
            {"after": "an audit too", "answers": answer_queue(review_queue, labels)} | scores_of(review_queue, labels)
        )
    kinds = {"strays": done.misplaced + done.oddities, "twins": done.duplicates, "lookalikes": done.lookalikes}
    for name, flags in kinds.items():
        right = sum((labels[each.left_key] == labels[each.right_key]) == (name != "strays") for each in flags)
        rows[-1][f"right {name}"] = f"{right} of {len(flags)}"
    return rows


def learning(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """Answers from the train split, by the queue or on random candidate pairs; the same `train` for both."""
    taught, test = Stream(given.data, "shopee", "train"), Stream(given.data, "shopee", given.split)
    queued, labels = matched(taught, scratch), read_labels(taught.labels)
    drawn = shutil.copytree(queued, scratch / "drawn")
    with queue_in(queued) as review_queue:
        answer_queue(review_queue, labels, ANSWERS)
    profiles = profiles_of(taught)
    with queue_in(drawn) as review_queue:
        for pair in random.Random(given.seed).sample(earlier_candidates(profiles), ANSWERS):
            left, right = (profiles[at].key for at in pair)
            review_queue.rule(left, right, labels[left] == labels[right], NAME)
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

    with queue_in(scratch / "large") as review_queue:
        timed("first refresh", review_queue.refresh)
        waiting, rare = progress(review_queue.catalog).size, [*review_queue.facets().shops][-1]
        for turn in range(200):
            timed("next, by a rare shop", review_queue.next, f"other {turn % 2}", shop=rare)
            if question := timed("next", review_queue.next, NAME):
                timed("answer", review_queue.answer, {question.question_id: question.probability > 0.9}, NAME)
            if turn % 10 == 0:
                for each in (review_queue.refresh, review_queue.facets):
                    timed(each.__name__, each)
                timed("progress", progress, review_queue.catalog)
    return [
        {"call": name, "waiting": waiting, "p99 ms": np.percentile(each, 99, axis=0)[1]}
        | dict(zip(("median CPU ms", "median ms"), np.median(each, axis=0), strict=True))
        for name, each in times.items()
    ]


def main() -> None:
    parts = {each.__name__: each for each in (audit, answers, learning, speed, lookalikes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts][:4], help=", ".join(parts))
    parser.add_argument("--split", default="test", help="to measure on")
    parser.add_argument("--seed", type=int, default=1, help="of the moves, and the random pairs")
    parser.add_argument("--model", type=Path, help="for lookalikes: one that was trained on pictures")
    parser.add_argument("--offers", type=int, default=100_000, help="for speed")
    given = parser.parse_intermixed_args()
    for part in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(parts[part](given, Path(scratch)))


if __name__ == "__main__":
    main()
