"""How well and how fast pictures match: `pictures.py DATA [PART...]`. docs/performance.md has the method.

The part `servers` runs only when it is named, inside the stack. The work folder and the picture cache spare a second
run the training and the network.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import picture_sets as sets
from common import OFFERMATCH, TOOLS, Stream, offermatch, print_table, run

from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.candidates.lookalikes import NEAR_HASH
from offermatch.services.candidates.pictured_index import hash_vectors
from offermatch.services.domain.offers import Extraction, Offer, embeddings_of, unpack_vectors
from offermatch.services.runtime.settings import load_settings
from offermatch.services.runtime.wiring import LoadedModel

PARTS = ("retrieval", "copies", "candidates", "stream", "shopee", "speed")


class Bench:
    def __init__(self, data: Path, work: Path, size: int) -> None:
        self.data, self.work, self.size = data, work, size
        self.rows = sets.pictures(data, "test", work)
        self.labels = np.array([row["label"] for row in self.rows])
        self.offers, self.answers = sets.write_stream(self.rows, work / "test.jsonl")

    def model(self, images: bool = True) -> Path:
        folder = self.work / ("model" if images else "model-of-titles")
        if not folder.exists():
            offers, labels = sets.write_stream(sets.pictures(self.data, "train", self.work), self.work / "train.jsonl")
            offermatch("train", "--offers", offers, "--labels", labels, "--out", folder, *["--images"] * images)
        return folder

    def profiles(self, rows: list[dict], model: Path | None) -> list:
        loaded = LoadedModel.load(load_settings(images=True, model=model))
        loaded.encode.pictures.folder_of = lambda _: self.work
        return loaded.profiles([Offer(row["image"], "1", row["family"], image_url=row["image"]) for row in rows])

    def spaces(self, rows: list[dict]) -> dict[str, np.ndarray]:
        plain, tuned = (extractions(self.profiles(rows, model)) for model in (None, self.model()))
        return {"hash": hash_vectors(plain), "as published": embeddings_of(plain), "tuned": embeddings_of(tuned)}

    def retrieval(self) -> list[dict]:
        shop, table = np.array([row["kind"] == "shop" for row in self.rows]), []
        for name, vectors in self.spaces(self.rows).items():
            cosines = vectors @ vectors.T - 9 * np.eye(len(vectors))
            nearest = self.labels[cosines.argmax(axis=1)] == self.labels
            first = self.labels[shop][cosines[~shop][:, shop].argmax(axis=1)] == self.labels[~shop]
            table.append({"by": name, "nearest is the same product": nearest.mean(), "shop picture": first.mean()})
        return table

    def copies(self) -> list[dict]:
        originals, table = self.spaces(self.rows), []
        for change in sets.CHANGES:
            rows = [row | {"image": f"{change}-{row['image']}"} for row in self.rows[: self.size]]
            for row, original in zip(rows, self.rows, strict=False):
                (self.work / row["image"]).write_bytes(sets.altered(self.work / original["image"], change))
            cosines = {name: vectors @ originals[name].T for name, vectors in self.spaces(rows).items()}
            # As in the matcher, a hash counts only when it is close.
            close = cosines["hash"] * (cosines["hash"] >= NEAR_HASH)
            cosines |= {f"hash and {name}": close + cosines[name] for name in ("as published", "tuned")}
            found = {name: (each.argmax(axis=1) == np.arange(len(rows))).mean() for name, each in cosines.items()}
            table.append({"copy": change, "copies": len(rows)} | found)
        return table

    def candidates(self) -> list[dict]:
        """The share of an offer's earlier partners that it finds, up to 10, and the share of offers that find any."""
        table = []
        for titles in ("family", "a stranger's"):
            families = np.roll([row["family"] for row in self.rows], titles != "family").tolist()
            rows = [row | {"family": family} for row, family in zip(self.rows, families, strict=True)]
            profiles = self.profiles(rows, self.model())
            text, embeddings = unpack_vectors([each.vector for each in profiles]), embeddings_of(extractions(profiles))
            ways = {"text": [text], "looks": [embeddings], "two searches, joined": [text, embeddings]}
            ways["one joint vector"] = [np.hstack([text, embeddings]) / 2**0.5]
            table += [{"titles": titles, "search": way} | self._recall(parts) for way, parts in ways.items()]
        # In a real catalog, some offers have a title that tells and no picture, and others only a picture.
        profiles = self.profiles(self.rows, self.model())
        text, embeddings = unpack_vectors([each.vector for each in profiles]), embeddings_of(extractions(profiles))
        embeddings[::2] = 0
        joint = np.hstack([text, embeddings])
        ways = {
            "two searches, joined": [text, embeddings],
            "one joint vector": [joint / np.linalg.norm(joint, axis=1)[:, None]],
        }
        return table + [
            {"titles": "family; half lack a picture", "search": way} | self._recall(each) for way, each in ways.items()
        ]

    def _recall(self, searches: list[np.ndarray]) -> dict[str, float]:
        found = np.hstack([nearest_earlier(vectors)[1] for vectors in searches])
        partners = [set(np.flatnonzero(self.labels[:at] == label)) for at, label in enumerate(self.labels)]
        shares = [
            min(len(each & set(row)), 10) / min(len(each), 10)
            for each, row in zip(partners, found, strict=True)
            if each
        ]
        return {"finds a partner": np.mean(np.array(shares) > 0), "partners found": np.mean(shares)}

    def stream(self) -> list[dict]:
        by_title = [
            {"shop": Path(row["image"]).stem, "offer_id": "1", "product_id": row["family"]} for row in self.rows
        ]
        table = [{"run": "one product for each title"} | self._score(by_title)]
        runs = {
            "trained on titles": ["--model", self.model(images=False)],
            "shipped model, with pictures": ["--images"],
            "trained with pictures": ["--model", self.model(), "--images"],
            "the same, in batches of 16": ["--model", self.model(), "--images", "--batch-size", 16],
        }
        for name, options in runs.items():
            for policy in ("best-guess", "careful"):
                with tempfile.TemporaryDirectory() as out:
                    offermatch("match", self.offers, "--out", out, "--policy", policy, *options)
                    rows = map(json.loads, Path(out, "assignments.jsonl").read_text().splitlines())
                    table.append({"run": name, "policy": policy} | self._score(list(rows)))
        return table

    def _score(self, rows: list[dict]) -> dict:
        (path := self.work / "assignments.jsonl").write_text(
            "".join(json.dumps({"outcome": "new"} | row) + "\n" for row in rows)
        )
        scores = run(sys.executable, TOOLS / "score.py", self.answers, path).json()
        return {name: scores[name] for name in ("mean_f1", "precision", "recall", "review")}

    def servers(self) -> list[dict]:
        """Every offer is first decided on its title, unless its picture is in the cache."""
        import psycopg
        from confluent_kafka import Consumer
        from tritonclient.grpc import InferenceServerClient

        name, stack = (
            f"bench_{uuid.uuid4().hex[:8]}",
            {key[6:]: value for key, value in os.environ.items() if key.startswith("STACK_")},
        )
        with psycopg.connect(stack["POSTGRES"], autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        for line in offermatch(
            "triton-repository", "--model", self.model(), "--out", stack["TRITON_REPOSITORY"]
        ).output.splitlines():
            InferenceServerClient(stack["TRITON"]).load_model(Path(line).name)
        catalog, kafka = (
            f"{stack['POSTGRES'].rpartition('/')[0]}/{name}",
            ["--kafka", stack["KAFKA"], "--topic-prefix", f"{name}."],
        )
        options = ["--triton", stack["TRITON"], "--milvus", stack["MILVUS"], "--catalog", catalog, "--metrics", "off"]
        options += ["--model", str(self.model()), "--policy", "best-guess", "--images", "--image-allow", "127.0.0.1"]
        extraction = {"auto.offset.reset": "earliest", "topic.metadata.refresh.interval.ms": 500}
        consumer, latest, count = Consumer({"bootstrap.servers": stack["KAFKA"], "group.id": name} | extraction), {}, 0
        with sets.served(self.work) as address, subprocess.Popen([OFFERMATCH, "worker", *kafka, *options]) as worker:
            try:
                offermatch("publish", sets.write_stream(self.rows, self.work / "linked.jsonl", address)[0], *kafka)
                consumer.subscribe([f"{name}.decisions"])
                with psycopg.connect(catalog, autocommit=True) as connection:
                    while len(latest) < len(self.rows) or connection.execute("SELECT 1 FROM awaited").fetchone():
                        if worker.poll() is not None:
                            raise SystemExit("the worker stopped")
                        records = [each for each in consumer.consume(1_000, 1) if not each.error()]
                        latest |= {each.key(): json.loads(each.value()) for each in records}
                        count += len(records)
            finally:
                worker.terminate()
        return [{"run": "Kafka, Triton, Milvus, PostgreSQL", "decisions": count} | self._score(list(latest.values()))]

    def shopee(self) -> list[dict]:
        import gzip

        stream, table = Stream(self.data, "shopee"), []
        with gzip.open(stream.offers, "rt") as file:
            offers = list(map(json.loads, file))
        runs = {"without": ((), []), "with hashes": (("image_phash",), [])}
        runs["and near ones as candidates"] = (("image_phash",), ["--images", "--image-network", "none"])
        for name, (fields, options) in runs.items():
            kept = [
                {key: each[key] for key in ("shop", "offer_id", "title", *fields) if key in each} for each in offers
            ]
            with tempfile.TemporaryDirectory() as out:
                Path(out, "feed.jsonl").write_text("".join(json.dumps(each) + "\n" for each in kept))
                offermatch("match", Path(out, "feed.jsonl"), "--out", out, "--policy", "best-guess", *options)
                scores = stream.score(Path(out, "assignments.jsonl"))
            table.append({"shopee": name} | {key: scores[key] for key in ("mean_f1", "precision", "recall")})
        return table

    def speed(self) -> list[dict]:
        """From files to vectors, on all cores, with nothing cached."""
        import torch
        import transformers
        from PIL import Image

        from offermatch.services.pictures.cache import SightCache
        from offermatch.services.pictures.head import DEFAULT_NETWORK

        transformers.logging.set_verbosity_error()
        rows = self.rows[: min(self.size, 128)]
        network = transformers.SiglipVisionModel.from_pretrained(DEFAULT_NETWORK).eval()
        processor = transformers.SiglipImageProcessorPil.from_pretrained(DEFAULT_NETWORK)
        viewer = LoadedModel.load(load_settings(images=True)).encode.pictures
        viewer.folder_of, viewer.gallery.cache = (
            lambda _: self.work,
            SightCache(Path(tempfile.mkdtemp(dir=self.work), "empty.db")),
        )

        def in_torch(rows: list[dict], batch: int = 1) -> None:
            for start in range(0, len(rows), batch):
                images = [Image.open(self.work / row["image"]).convert("RGB") for row in rows[start : start + batch]]
                with torch.inference_mode():
                    network(**processor(images=images, return_tensors="pt"))

        def own(rows: list[dict]) -> None:
            viewer.sights([Offer("shop", "1", "title", image_url=row["image"]) for row in rows])

        table = []
        for name, loop in {
            "torch": in_torch,
            "torch, batches of 16": lambda rows: in_torch(rows, 16),
            "offermatch": own,
        }.items():
            loop(self.rows[-2:])
            wall, cpu = time.perf_counter(), time.process_time()
            loop(rows)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            table.append({"loop": name, "pictures a second": len(rows) / wall, "a CPU-second": len(rows) / cpu})
        return table


def extractions(profiles: list) -> list[Extraction]:
    return [profile.extraction for profile in profiles]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join([*PARTS, "servers"]))
    parser.add_argument("--work", type=Path, default=Path("build/pictures"))
    parser.add_argument("--size", type=int, default=520, help="pictures to copy, and to time")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(given.data, given.work.resolve(), given.size)
    for part in given.parts:
        print_table(getattr(bench, part)())
