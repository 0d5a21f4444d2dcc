import importlib.util
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, groups, made_up_feed, read_lines, run, write_feed
from typer.testing import CliRunner

from offermatch.cli.main import app
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.ngrams import BUCKETS, tokens
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.runtime.model import SHIPPED, Model

FEED = made_up_feed(150)


@pytest.fixture
def train_without_torch(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *more: None if name == "torch" else find_spec(name, *more)
    )

    def train(feed, *arguments):
        write_feed("feed", feed)
        rows = [f"{each['shop']},{each['offer_id']},{each['offer_id']}" for each in feed]
        Path("labels").write_text("\n".join(["shop,offer_id,label", *rows]))
        return CliRunner().invoke(
            app, ["train", "--offers", "feed", "--out", "model", *arguments], catch_exceptions=False
        )

    return train


def products_found():
    run("match", "feed", "--out", "out", "--model", "model", "--policy", "best-guess")
    return groups(read_lines("out/assignments.jsonl"))


@pytest.mark.parametrize("arguments", ["--labels labels", "--pairs pairs --valid valid", ""])
def test_without_torch_all_but_the_encoder_is_fitted(train_without_torch, arguments):
    for name, numbers in (("pairs", range(100)), ("valid", range(100, 149))):
        rows = [f"shop-0,{n},shop-1,{n + step},{int(not step)}" for n in numbers for step in (0, 1)]
        Path(name).write_text("\n".join(["left_shop,left_offer_id,right_shop,right_offer_id,match", *rows]))
    assert "torch extra is not installed" in train_without_torch(FEED, *arguments.split()).stdout
    trained, shipped = Model.load(Path("model")), Model.load()
    assert trained.fingerprint == shipped.fingerprint
    assert trained.manifest.checksums["trees.txt"] != shipped.manifest.checksums["trees.txt"]
    assert products_found() == groups(each | {"product_id": each["offer_id"]} for each in FEED)


def test_labels_teach_which_attributes_separate_in_each_category(train_without_torch):
    colours = {"shop-0": "red", "shop-1": "blue", "shop-2": "green"}
    feed = [
        each | {"category": "Phones", "title": f"{each['title']} {colours[each['shop']]}"}
        if int(each["offer_id"]) % 2
        else each | {"category": "Shoes", "title": f"{each['title']} black"}
        for each in FEED
    ]
    train_without_torch(feed, "--labels", "labels")
    rules = Model.load(Path("model")).manifest.rules
    assert (rules.of("Phones")["colour"], rules.of("Shoes")["colour"]) == ("ignored", "separates")
    assert len(products_found()) == 150


def test_a_continued_model_keeps_the_encoder_and_the_trees_and_adds_to_them(train_without_torch):
    said = train_without_torch(FEED, "--labels", "labels", "--from", str(SHIPPED), "--precision", "0.9").stdout
    continued, shipped = (Model.load(each).trees().booster for each in (Path("model"), SHIPPED))
    rows = np.random.default_rng(1).random((50, shipped.num_feature()))
    assert continued.num_trees() > shipped.num_trees()
    assert continued.predict(rows, num_iteration=shipped.num_trees()).tolist() == shipped.predict(rows).tolist()
    assert Model.load(Path("model")).fingerprint == Model.load().fingerprint
    assert "held out" in said
    assert "which it continues" in Path("model/card.md").read_text()
    assert len(products_found()) == 150


def test_a_model_of_the_first_release_can_be_continued(train_without_torch):
    train_without_torch(FEED, "--labels", "labels", "--from", str(RELEASED / "model"))
    assert len(products_found()) == 150


@pytest.mark.parametrize("answer", [0, 1])
def test_pairs_that_all_have_one_answer_are_refused(train_without_torch, answer):
    rows = [f"shop-0,{n},shop-1,{n + 1 - answer},{answer}" for n in range(50)]
    Path("pairs").write_text("\n".join(["left_shop,left_offer_id,right_shop,right_offer_id,match", *rows]))
    with pytest.raises(OffermatchError, match="only one answer"):
        train_without_torch(FEED, "--pairs", "pairs")


def test_train_does_not_write_into_a_folder_of_other_files():
    write_feed("feed", made_up_feed(10))
    assert "holds other files" in run("train", "--offers", "feed", "--out", ".", status=1).stderr


def test_the_shipped_model_is_small_and_holds_no_pickle():
    files = list(SHIPPED.iterdir())
    assert sum(file.stat().st_size for file in files) < 15_000_000
    assert {file.suffix for file in files} <= {".json", ".onnx", ".txt", ".npy", ".npz", ".md"}
    assert b"site-packages" not in Model.load().encoder.read_bytes()


@pytest.mark.torch
def test_with_torch_the_encoder_is_trained_too():
    write_feed("feed", FEED)
    assert "torch" not in run("train", "--offers", "feed", "--out", "model").stdout
    assert Model.load(Path("model")).fingerprint != Model.load().fingerprint
    assert len(products_found()) == 150


@pytest.mark.torch
def test_the_exported_encoder_gives_torchs_vectors(tmp_path):
    import torch

    from offermatch.services.training.export import export
    from offermatch.services.training.ngram_encoder import NgramEncoder

    encoder = NgramEncoder(np.random.default_rng(1).uniform(1, 5, BUCKETS).astype(np.float32)).eval()
    export(encoder, tmp_path / "encoder.onnx")
    for texts in (["a"], ["", "glass kettle", "brandwerk dx540t cordless drill 18v"]):
        expected = encoder(torch.from_numpy(tokens(texts))).detach().numpy()
        np.testing.assert_allclose(OnnxNetwork(tmp_path / "encoder.onnx").run(tokens(texts)), expected, atol=1e-5)
