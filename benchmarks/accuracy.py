"""Accuracy on the test splits, with the shipped model and with models trained here: `accuracy.py DATA [ROW...]`."""

import argparse
import gzip
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from common import TOOLS, Stream, offermatch, print_table, run

SHIPPED = (
    *("families", "abt-buy", "shopee", "argentina-grocery", "pricerunner", "altosight", "polish-household"),
    *("israel-grocery", "israel-grocery-gtin"),
)
TRAINED = ("shopee", "pricerunner", "altosight", "israel-grocery", "polish-household")
PAIRS = ("abt-buy", "amazon-google", "walmart-amazon", "wdc-products", "wdc-computers")
ROWS = [
    *(f"shipped/{name}" for name in SHIPPED),
    *(f"trained/{name}" for name in TRAINED),
    "unlabelled/shopee",
    *(f"pairs/{name}" for name in PAIRS),
]


def train(model: Path, *arguments: object) -> dict:
    started = time.perf_counter()
    finished = offermatch("train", "--out", model, *arguments)
    return {"train s": round(time.perf_counter() - started), "train CPU s": round(finished.cpu_seconds)}


def on_stream(stream: Stream, model: list, scratch: Path) -> dict:
    figures = {}
    for policy in ("best-guess", "careful"):
        out = Path(tempfile.mkdtemp(dir=scratch))
        matched = offermatch("match", stream.offers, "--out", out, "--policy", policy, "--json", *model)
        scores = stream.score(out / "assignments.jsonl")
        given = ["--labels", stream.labels, "--assignments", out, "--json"]
        if policy == "best-guess":
            measures = offermatch("evaluate", *given, "--offers", stream.offers, *model).json()["measures"]
            figures |= {"mean F1": scores["mean_f1"], "recall at 10": measures["candidate_recall"]["value"]}
            figures["CPU ms an offer"] = 1000 * matched.cpu_seconds / matched.json()["messages"]
        else:
            figures |= {name: scores[name] for name in ("precision", "recall", "review")}
            figures["moved"] = matched.json()["outcomes"].get("moved", 0) / matched.json()["messages"]
            figures["after review"] = offermatch("evaluate", *given).json()["measures"]["mean_f1_after_review"]["value"]
    return figures


def in_another_order(stream: Stream, model: list, scratch: Path) -> dict:
    with gzip.open(stream.offers) as file:
        lines = file.readlines()
    (shuffled := scratch / "shuffled.jsonl").write_bytes(b"".join(random.Random(0).sample(lines, len(lines))))
    offermatch("match", shuffled, "--out", out := scratch / "shuffled", "--policy", "best-guess", "--json", *model)
    return {"mean F1, shuffled": stream.score(out / "assignments.jsonl")["mean_f1"]}


def on_pairs(folder: Path, model: list, scratch: Path) -> dict:
    pairs, answers = folder / "test.pairs.csv.gz", scratch / "answers.jsonl"
    given = ["--offers", folder / "offers.jsonl.gz", "--pairs", pairs, "--policy", "best-guess"]
    compared = offermatch("compare", *given, *model)
    answers.write_text(compared.output)
    return run(sys.executable, TOOLS / "score.py", pairs, answers).json() | {"CPU s": round(compared.cpu_seconds)}


def without_cross_encoder(model: Path) -> Path:
    copy = shutil.copytree(model, model.with_name("trees-alone"), ignore=shutil.ignore_patterns("cross-encoder.*"))
    (copy / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_text()) | {"blend": None}))
    return copy


def measure(row: str, given: argparse.Namespace, scratch: Path) -> list[dict]:
    kind, name = row.split("/")
    if kind == "shipped":
        model = ["--model", given.model] if given.model else []
        measured = (Stream(given.data, name), model, scratch)
        return [{"set": name, "model": kind} | on_stream(*measured) | in_another_order(*measured)]
    if kind == "pairs":
        test, score = given.data / "pairs" / name, on_pairs
        dataset = ["--offers", test / "offers.jsonl.gz", "--pairs", test / "train.pairs.csv.gz"]
        dataset += ["--valid", test / "valid.pairs.csv.gz"]
    else:
        test, score, taught = Stream(given.data, name), on_stream, Stream(given.data, name, "train")
        dataset = ["--offers", taught.offers, *(["--labels", taught.labels] if kind == "trained" else [])]
    dataset += ["--encoder", given.encoder] if given.encoder else []
    crossed = given.cross_encoder and kind != "unlabelled"
    cost = train(model := scratch / "model", *dataset, *(["--cross-encoder", given.cross_encoder] if crossed else []))
    models = {kind: without_cross_encoder(model), "cross-encoder": model} if crossed else {kind: model}
    rows = [{"set": name, "model": label} | score(test, ["--model", each], scratch) for label, each in models.items()]
    rows[-1] |= cost
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=[""], help=f"only those that start so: {', '.join(ROWS)}")
    parser.add_argument("--model", help="in place of the shipped one")
    parser.add_argument("--encoder", help="passed to train")
    parser.add_argument("--cross-encoder", help="passed to train; each model is measured with it and without")
    given = parser.parse_intermixed_args()
    tables: dict[bool, list[dict]] = {}
    for row in (row for row in ROWS if row.startswith(tuple(given.rows))):
        with tempfile.TemporaryDirectory() as scratch:
            measured = measure(row, given, Path(scratch))
        print(*measured, sep="\n", file=sys.stderr, flush=True)
        tables.setdefault(row.startswith("pairs/"), []).extend(measured)
    for table in tables.values():
        print_table(table)


if __name__ == "__main__":
    main()
