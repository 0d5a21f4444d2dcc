"""The model reviewer on labelled streams: `model_review.py DATA PART`. docs/performance.md describes the parts."""

import argparse
import random
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

import numpy as np
from common import Stream, offermatch, print_table, scratch_folder

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.domain.offers import split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes
from offermatch.services.feeds.labels import read_labels
from offermatch.services.model_review.budget import Budget
from offermatch.services.model_review.exam import built_in
from offermatch.services.model_review.live import LiveRun
from offermatch.services.model_review.opening import open_reviewer
from offermatch.services.model_review.questions import Question, candidates_of
from offermatch.services.runtime.settings import Settings

STAND_IN = "stand-in"
ERRS = 0.03
TARGET = 0.9  # in the exam: on 40 matches, a stand-in that errs so often misses 0.95 by chance now and then
TAUGHT_BY = 2_000  # questions
QUESTIONS_AN_OFFER = {"pricerunner": 0.2, "abt-buy": 0.2, "families": 0.5}  # the budget


def stand_in(labels: dict[str, str], seed: int) -> Callable[[Question], ModelAnswer]:
    """It answers from the labels. Where it errs, it gives any other of the answers "none", 1, 2 and so on."""

    def ask(question: Question) -> ModelAnswer:
        pairs, pick = question.pairs[: candidates_of(question.question_id)], random.Random(f"{seed} {question.text}")
        truth = [
            labels[each.left_key] == labels[each.right_key] if each.expected is None else each.expected
            for each in pairs
        ]
        chosen = sum(same << place for place, same in enumerate(truth))
        if pick.random() < ERRS:
            wrong = [1 << place for place, same in enumerate(truth) if not same]
            chosen = pick.choice(wrong + [0] * bool(chosen))
        return ModelAnswer(question.question_id, STAND_IN, "match" if chosen else "none", chosen, since=time.time())

    return ask


def scores_of(catalog: Catalog, labels: dict[str, str]) -> dict[str, float]:
    rows = {(row["shop"], row["offer_id"]): row["product_id"] for row in catalog.assignments()}
    measures = Grouping(codes(labels.values()), codes(rows[split_key(key)] for key in labels)).measures()
    return {name: float(np.sum(measures[name][0]) / np.sum(measures[name][1])) for name in ("precision", "recall")}


def simulate(
    folder: Path, labels: dict[str, str], seed: int, down_to: float | None = None, most: int | None = None
) -> list[dict]:
    """The scores before the first question, and after each wave. The exam is not counted."""
    settings, curve = Settings(llm_model=STAND_IN, llm_precision=TARGET, llm_down_to=down_to), []
    with open_reviewer(settings, str(folder / "catalog.db")) as reviewer:
        budget = Budget(most and most + (exam := len(reviewer.unasked(reviewer.enrol()))))

        def note(stage: str, *_: int) -> None:
            asked = budget.questions - exam
            if stage == "queue" and not (curve and curve[-1]["questions"] == asked):
                curve.append({"questions": asked, **scores_of(reviewer.catalog, labels)})

        reviewer.progress = note
        LiveRun(reviewer, stand_in(labels, seed), budget).once()
        note("queue")
        assert not reviewer.trust().shortfall, reviewer.trust().shortfall
    return curve


def simulation(given: argparse.Namespace, scratch: Path) -> list[dict]:
    rows = []
    for name in given.sets:
        stream, folder = Stream(given.data, name, given.split), scratch / name
        labels = read_labels(stream.labels)
        offermatch("match", stream.offers, "--out", folder)
        allowed = int(QUESTIONS_AN_OFFER[name] * len(labels))
        first, *_, last = simulate(folder, labels, given.seed, most=allowed)
        stages = {"careful": first, "the queue": last}
        if last["questions"] < allowed:
            further = simulate(folder, labels, given.seed, given.down_to, allowed - last["questions"])[-1]
            stages["and beyond"] = further | {"questions": last["questions"] + further["questions"]}
        for stage, scores in stages.items():
            rows.append({"set": name, "after": stage, **scores, "an offer": scores["questions"] / len(labels)})
    return rows


def teaching(given: argparse.Namespace, scratch: Path) -> list[dict]:
    """How many questions the taught model needs for the recall that the shipped one has once its queue is answered."""
    train, test = Stream(given.data, "shopee", "train"), Stream(given.data, "shopee", given.split)
    offermatch("match", train.offers, "--out", scratch / "train")
    taught_by = simulate(scratch / "train", read_labels(train.labels), given.seed, given.down_to, TAUGHT_BY)[-1]
    print(offermatch("train", "--catalog", scratch / "train", "--out", scratch / "model").output)
    offermatch("match", test.offers, "--out", scratch / "shipped")
    offermatch("match", test.offers, "--out", scratch / "taught", "--model", scratch / "model")
    shipped = simulate(scratch / "shipped", labels := read_labels(test.labels), given.seed)
    taught = simulate(scratch / "taught", labels, given.seed, given.down_to, shipped[-1]["questions"])
    level = next((each for each in taught if each["recall"] >= shipped[-1]["recall"]), taught[-1])
    rows = [("train split", taught_by), ("shipped", shipped[0]), ("shipped", shipped[-1])]
    return [{"model": name, **each} for name, each in (*rows, ("taught", taught[0]), ("taught", level))]


def write(given: argparse.Namespace, _: Path) -> list[dict]:
    """A catalog and a batch file for each set, in --work. Put the replies beside each, as SET.output.jsonl."""
    for name in given.sets:
        offermatch("match", Stream(given.data, name, given.split).offers, "--out", folder := given.work / name)
        limit = ("--max-questions", given.questions + len(list(built_in(given.model))))
        path = given.work / f"{name}.jsonl"
        print(
            offermatch(
                "model-review", "write-batch", path, "--catalog", folder, "--llm-model", given.model, *limit
            ).output
        )
    return []


def read(given: argparse.Namespace, _: Path) -> list[dict]:
    rows = []
    for name in given.sets:
        labels, folder = read_labels(Stream(given.data, name, given.split).labels), given.work / name
        with closing(GuestCatalog(str(folder / "catalog.db"))) as catalog:
            before = scores_of(catalog, labels)
            print(
                offermatch(
                    "model-review", "read-batch", given.work / f"{name}.output.jsonl", "--catalog", folder
                ).output
            )
            after, said = scores_of(catalog, labels), AnswerLog(catalog).about(labels.keys())
        pairs = [
            (pair.question_id, same, same == (labels[pair.left_key] == labels[pair.right_key]))
            for pair, answer in said
            if (same := answer.says(pair.place)) is not None
        ]
        answered, wrong = {each[0] for each in pairs}, {question for question, _, right in pairs if not right}
        rows.append(
            {
                "set": name,
                "questions": len({pair.question_id for pair, _ in said}),
                "answered": len(answered),
                "wholly as labelled": 1 - len(wrong) / len(answered),
                "pairs as labelled": fmean(right for *_, right in pairs),
                "'same' as labelled": fmean(right for _, same, right in pairs if same),
                "'different' as labelled": fmean(right for _, same, right in pairs if not same),
                **{each: f"{before[each]:.3f} to {after[each]:.3f}" for each in before},
            }
        )
    return rows


PARTS = {"simulation": simulation, "teaching": teaching, "write": write, "read": read}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--sets", nargs="+", choices=QUESTIONS_AN_OFFER, default=[*QUESTIONS_AN_OFFER])
    parser.add_argument("--split", default="test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--down-to", type=float, default=0.03)
    parser.add_argument("--work", type=Path, default=Path("batches"))
    parser.add_argument("--model", default="blind", help="the name in the batch files")
    parser.add_argument("--questions", type=int, default=175, help="of each set's queue, in a batch file")
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        if table := PARTS[arguments.part](arguments, scratch):
            print_table(table)
