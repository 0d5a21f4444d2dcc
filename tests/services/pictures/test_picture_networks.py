"""`train --images` and image embeddings, on a very small vision transformer that the test makes itself."""

import json
import random
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from picture_support import drawing, encoded
from support import groups, offer, read_lines, server, write_feed

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer, embeddings_of
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.encoding.triton_repository import Serving
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.operations.checks import check_pictures
from offermatch.services.operations.triton_repository import write_networks
from offermatch.services.pictures.decoding import decode
from offermatch.services.pipeline.file_run import match_files
from offermatch.services.runtime.model import PICTURES, Model
from offermatch.services.runtime.pictures.optional import allow_files
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.picture_head import fit_head
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.trainer import Trainer

pytestmark = pytest.mark.torch

COLOURS = [(red, green, blue) for red in (20, 128, 235) for green in (20, 128, 235) for blue in (20, 235)]
NEW = (1, 4, 12, 17)  # products that training does not see


def photos(folder, name, products, each):
    """A product is a colour. Its photos have that in common, and neither their shapes nor their hashes."""
    from PIL import Image

    feed = []
    for product in products:
        for number in range(each):
            plain = Image.new("RGB", (64, 64), COLOURS[product])
            shapes = drawing(100 * product + number).resize((64, 64)).convert("L").convert("RGB")
            (folder / f"{product}-{number}.png").write_bytes(encoded(Image.blend(plain, shapes, 0.3), "PNG"))
            feed.append(offer(f"{product}-{number}", "Wall paint", str(product), image_url=f"{product}-{number}.png"))
    random.Random(1).shuffle(feed)
    return Feed.at(write_feed(folder / name, feed))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("pictures")
    torch.manual_seed(1)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    transformers.SiglipVisionModel(transformers.SiglipVisionConfig(patch_size=32, **shape)).save_pretrained(
        folder / "vit"
    )
    (folder / "vit/preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    feed = photos(folder, "train.jsonl", set(range(18)) - set(NEW), 6)
    offers = list(read_offers([feed], print).values())
    settings = Settings(images=True, image_network=str(folder / "vit"), image_cache=folder / "cache")
    dataset = Dataset(offers, labels=[each.offer_id for each in offers])
    card = Trainer(settings, print, Recipe(keep_encoder=True), [feed]).train([dataset], folder / "model")
    assert any("ArcFace on their products" in note for note in card.notes)
    return folder


@pytest.fixture
def trained(folder, tmp_path):
    return {"images": True, "model": folder / "model", "image_cache": tmp_path / "cache"}


@pytest.mark.parametrize("side", ["embedded", pytest.param("cluster", marks=pytest.mark.servers)])
def test_looks_tell_new_products_of_one_title_apart(trained, side, tmp_path):
    if side == "cluster":
        from tritonclient.grpc import InferenceServerClient

        trained |= {"triton": server("TRITON"), "milvus": server("MILVUS")}
        with pytest.raises(OffermatchError, match="triton-repository"):
            check_pictures(Settings(**trained))
        for written in write_networks(Settings(**trained), Path(server("TRITON_REPOSITORY"))):
            InferenceServerClient(server("TRITON")).load_model(written.name)
    assert check_pictures(Settings(**trained)).endswith("on Triton" if side == "cluster" else "in process")
    match_files(Settings(**trained, batch_size=8), [photos(tmp_path, "feed", NEW, 4)], tmp_path / "out")
    found = groups(read_lines("out/assignments.jsonl"))
    assert all(len({product for _, product in group}) == 1 for group in found)
    assert len(found) <= 3 * len(NEW)  # of 16 offers; a random network is not sure of them all
    said = {reason["code"] for each in read_lines("out/decisions.jsonl") for reason in each.get("reasons", ())}
    assert {"same_look", "other_look"} <= said


def test_the_text_vectors_keep_their_fingerprint_and_need_no_picture(trained):
    assert Model.load(trained["model"]).fingerprint == Model.load().fingerprint
    [profile] = LoadedModel.load(Settings(**trained)).profiles([Offer("a", "1", "Wall paint")])
    assert (profile.extraction.embedding, profile.extraction.seen) == (None, 0)


def test_one_content_is_embedded_once_whatever_its_link(trained, tmp_path, monkeypatch):
    rows, run = [], OnnxNetwork.run
    monkeypatch.setattr(OnnxNetwork, "run", lambda self, table: rows.append(table.shape[1]) or run(self, table))
    for name in "abc":
        Path(f"{name}.jpg").write_bytes(encoded(drawing(1)))
    feed = Feed.at(write_feed("feed", [offer(name, "Paint", image_url=f"{name}.jpg") for name in "abc"]))
    for _ in range(2):
        allow_files((loaded := LoadedModel.load(Settings(**trained))).encode.pictures, [feed])
        with closing(loaded.encode.pictures.gallery):
            embeddings = embeddings_of(
                [each.extraction for each in loaded.profiles(list(read_offers([feed], print).values()))]
            )
        assert embeddings @ embeddings[0] == pytest.approx(1, abs=1e-2)
    assert rows.count(224 * 224) == 1


def test_half_precision_gives_the_same_vectors(trained, tmp_path):
    import onnx

    path = list(write_networks(Settings(**trained), tmp_path / "repository", Serving(gpu=True)))[-1] / "1/encoder.onnx"
    assert onnx.TensorProto.FLOAT16 in {each.data_type for each in onnx.load(path).graph.initializer}
    table = np.stack([decode(encoded(drawing(seed))).pixels for seed in range(3)])
    cosines = OnnxNetwork(path).run(table) @ OnnxNetwork(trained["model"] / PICTURES).run(table).T
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]
    assert cosines.diagonal().min() > 0.99


def test_a_wrong_or_damaged_network_is_refused(trained, tmp_path):
    with pytest.raises(OffermatchError, match="was trained with the image network"):
        LoadedModel.load(Settings(**trained, image_network="other"))
    (tmp_path / "empty").mkdir()
    with pytest.raises(OffermatchError, match="cannot be loaded"):
        LoadedModel.load(Settings(**trained | {"model": None}, image_network=str(tmp_path / "empty")))
    (shutil.copytree(trained["model"], tmp_path / "copy") / PICTURES).write_bytes(b"x")
    with pytest.raises(OffermatchError, match="not those it was trained with"):
        LoadedModel.load(Settings(**trained | {"model": tmp_path / "copy"}))


def test_with_no_labels_it_learns_from_categories(folder, tmp_path):
    from msgspec.structs import replace

    feed = Feed.at(folder / "train.jsonl")
    offers = [replace(each, category=f"Paint {int(each.offer_id) % 2}") for each in read_offers([feed], print).values()]
    settings = Settings(images=True, image_network=str(folder / "vit"), image_cache=folder / "cache")
    card = Trainer(settings, print, Recipe(keep_encoder=True), [feed]).train([Dataset(offers)], tmp_path / "model")
    assert any("ArcFace on their categories" in note for note in card.notes)
    assert (
        LoadedModel.load(
            Settings(images=True, model=tmp_path / "model", image_cache=folder / "cache")
        ).encode.pictures.head.scale.least
        == 0
    )


@pytest.mark.parametrize("whiten", [False, True])
def test_a_head_turns_down_what_varies_within_a_class(whiten):
    pick, classes = np.random.default_rng(1), np.repeat(np.arange(40), 6)
    features = np.hstack([pick.normal(size=(40, 12))[classes], pick.normal(size=(240, 4)) * 3]).astype(np.float32)

    def found(vectors):
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return (classes[120:][(vectors @ vectors.T - 9 * np.eye(120)).argmax(axis=1)] == classes[120:]).mean()

    assert found(fit_head("", features[:120], classes[:120], whiten)(features[120:])) > found(features[120:]) + 0.15
