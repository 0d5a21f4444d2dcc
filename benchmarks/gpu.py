"""Transformers on Triton in half precision, beside plain sentence-transformers on the same card.

It trains a model with both transformers, adds it to the running Triton's repository, times both sides on test
titles, and fails unless `match` decides the same through Triton as on the CPU.
"""

import argparse
import gzip
import json
import sys
import time
from collections import defaultdict
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from common import Stream, offermatch, print_table, scratch_folder
from generator import Generator, write_feed
from sentence_transformers import CrossEncoder, SentenceTransformer
from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from offermatch.services.encoding.triton_repository import served_name
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

LEAST_AGREEMENT = 0.99
PLAIN_BATCHES = (32, 256)  # its default, and what a careful user would try


def rate(work, items: list) -> float:
    work(items[:256])
    started = time.perf_counter()
    work(items)
    return len(items) / (time.perf_counter() - started)


def serve(model: Path, given: argparse.Namespace) -> LoadedModel:
    offermatch("triton-repository", "--model", model, "--gpu", "--out", given.repository)
    loaded, client = LoadedModel.load(Settings(model=model, triton=given.triton)), InferenceServerClient(given.triton)
    for name in (served_name(each.fingerprint) for each in loaded.model.networks.values()):
        with suppress(InferenceServerException):  # a server that polls its repository refuses to be told
            client.load_model(name)
        deadline = time.monotonic() + 120
        while not client.is_model_ready(name):
            if time.monotonic() > deadline:
                sys.exit(f"Triton has not loaded {name} from {given.repository}")
            time.sleep(1)
    return loaded


def speeds(loaded: LoadedModel, name: str, titles: list[str]) -> list[dict]:
    sentences, cross = SentenceTransformer(name), CrossEncoder(name)
    contests = {"titles": (loaded.encode.sentences, sentences.encode, titles)}
    if second_opinion := loaded.scorer.second_opinion:  # training drops one that does not help
        contests["pairs"] = (second_opinion.read, cross.predict, list(pairwise(titles)))
    rows = []
    for label, (own, plain, items) in contests.items():
        ours = rate(own, items)
        theirs = max(rate(lambda some, n=n, plain=plain: plain(some, batch_size=n), items) for n in PLAIN_BATCHES)
        rows.append(
            {"a second": label, "Triton": round(ours), f"sentence-transformers on {sentences.device}": round(theirs)}
            | {"times": ours / theirs}
        )
    return rows


def companions(feed: Path, out: Path, *flags: object) -> dict[tuple, tuple]:
    """Each offer's outcome and fellow members, whatever their product's id."""
    offermatch("match", feed, "--out", out, *flags)
    rows, members = list(map(json.loads, (out / "assignments.jsonl").read_text().splitlines())), defaultdict(set)
    for row in rows:
        members[row["product_id"]].add((row["shop"], row["offer_id"]))
    return {(row["shop"], row["offer_id"]): (row["outcome"], members[row["product_id"]]) for row in rows}


def main(given: argparse.Namespace, scratch: Path) -> None:
    model, feed = scratch / "model", scratch / "test.jsonl"
    datasets = write_feed(islice(Generator(given.data).offers(), given.offers), scratch / "train.jsonl")
    transformers = ("--encoder", given.network, "--cross-encoder", given.network)
    offermatch("train", "--offers", datasets, "--labels", datasets.with_suffix(".csv"), *transformers, "--out", model)
    with gzip.open(Stream(given.data, "pricerunner").offers) as file:
        feed.write_bytes(b"".join(lines := list(islice(file, given.offers))))
    print_table(speeds(serve(model, given), given.network, [json.loads(line)["title"] for line in lines]))

    on_cpu = companions(feed, scratch / "cpu", "--model", model)
    on_triton = companions(feed, scratch / "triton", "--model", model, "--triton", given.triton)
    agreement = sum(on_triton[key] == each for key, each in on_cpu.items()) / len(on_cpu)
    print_table([{"offers": len(on_cpu), "decided as on the CPU": agreement}])
    sys.exit(agreement < LEAST_AGREEMENT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--triton", required=True, metavar="HOST:PORT")
    parser.add_argument("--repository", required=True, type=Path, help="that Triton's model repository")
    parser.add_argument("--network", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--offers", type=int, default=8_750, help="to train on, and to match")
    with scratch_folder() as folder:
        main(parser.parse_args(), folder)
