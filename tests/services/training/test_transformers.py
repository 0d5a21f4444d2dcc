"""The sentence encoder and the cross-encoder, on a very small BERT that the test makes itself."""

import json
import random
import string
from pathlib import Path

import numpy as np
import pytest
from support import groups, made_up_feed, read_lines, run, server, write_feed

from offermatch.services.domain.offers import Offer
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.encoding.triton_repository import Serving, write_repository
from offermatch.services.encoding.wordpieces import ECHOED, ECHOED_AFTER, SECOND_TEXT, Wordpieces
from offermatch.services.operations.checks import check_encoder
from offermatch.services.operations.triton_repository import write_networks
from offermatch.services.runtime.model import ENCODER, PAIRS, Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.pair_network import sample_table

pytestmark = pytest.mark.torch

FEED = made_up_feed(100)
OFFERS = [
    Offer(str(at), "1", title) for at, title in enumerate(["Kolobo AB-1037 kettle", "toaster", "Vono X9 drill 18V kit"])
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("transformers")
    letters = [*string.ascii_lowercase, *string.digits, "-"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{each}" for each in letters)]
    transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder / "bert")
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **shape)).save_pretrained(folder / "bert")
    pick = random.Random(1)  # some wrong labels make close calls
    rows = [
        f"shop-0,{n},shop-{shop},{(n + step) % 100},{int((pick.random() < 0.2) == step)}"
        for n in range(100)
        for shop in (1, 2)
        for step in (0, 1)
    ]
    (folder / "pairs").write_text("\n".join(["left_shop,left_offer_id,right_shop,right_offer_id,match", *rows]))
    given = ["--offers", write_feed(folder / "feed", FEED), "--pairs", folder / "pairs", "--out", folder / "model"]
    said = run("train", *given, "--encoder", folder / "bert", "--cross-encoder", folder / "bert").stdout
    assert "The cross-encoder took the loss" in said
    manifest = json.loads((folder / "model/model.json").read_text())
    manifest["blend"] = {"trees": 1, "cross_encoder": 1, "bias": 0}  # so that it has a say, whatever it learned
    (folder / "model/model.json").write_text(json.dumps(manifest))
    return folder / "model"


def opinions(loaded):
    pairs = [(left, right) for left in OFFERS for right in OFFERS]
    return np.reshape(loaded.scorer.second_opinion(pairs, [0] * len(pairs)), (3, 3))


def test_match_uses_both(model):
    assert LoadedModel.load(Settings(model=model)).encode.dimensions == 256 + 16
    run("match", write_feed("feed", FEED), "--out", "out", "--model", model, "--policy", "best-guess")
    truth = groups(each | {"product_id": each["offer_id"]} for each in FEED)
    assert len(groups(read_lines("out/assignments.jsonl")) & truth) > 80


def test_neither_depends_on_the_order_or_on_the_batch(model):
    loaded = LoadedModel.load(Settings(model=model))
    together = opinions(loaded)
    np.testing.assert_allclose(together, together.T, atol=1e-5)
    assert np.ptp(together) > 0
    assert loaded.scorer.second_opinion([(OFFERS[1], OFFERS[1])], [0]) == pytest.approx([together[1, 1]], abs=1e-5)
    np.testing.assert_allclose(
        loaded.encode.sentences(["toaster"])[0], loaded.encode.sentences(["a b c d e f g h i", "toaster"])[1], atol=1e-5
    )


def test_what_both_texts_share_is_marked(model):
    [row] = Wordpieces(model / "cross-encoder.tokenizer.json").of_pairs([("a b c", "x a b")])
    assert (row & SECOND_TEXT > 0).tolist() == [False] * 5 + [True] * 4
    assert np.flatnonzero(row & ECHOED).tolist() == [1, 2, 6, 7]
    assert np.flatnonzero(row & ECHOED_AFTER).tolist() == [2, 7]


def test_a_model_that_cannot_be_loaded_is_a_clear_error(model):
    given = ["--offers", model.parent / "feed", "--out", "out", "--encoder", "./nowhere/at/all"]
    assert "cannot be loaded" in run("train", *given, status=1).stderr


@pytest.mark.servers
def test_triton_serves_both_and_agrees(model):
    from tritonclient.grpc import InferenceServerClient

    for path, fingerprint, dimensions in Model.load(model).networks.values():
        folder = write_repository(path, fingerprint, Path(server("TRITON_REPOSITORY")), dimensions)
        InferenceServerClient(server("TRITON")).load_model(folder.name)
    settings = Settings(model=model, triton=server("TRITON"))
    served, local = LoadedModel.load(settings), LoadedModel.load(Settings(model=model))
    np.testing.assert_allclose(opinions(served), opinions(local), atol=1e-4)
    np.testing.assert_allclose(
        served.encode.sentences(["kettle", "a b"]), local.encode.sentences(["kettle", "a b"]), atol=1e-4
    )
    assert "agree" in check_encoder(settings)


def test_a_repository_for_a_gpu_holds_them_in_half_precision(model, tmp_path):
    import onnx

    written = write_networks(Settings(model=model), tmp_path, Serving(gpu=True))
    for folder, (name, network) in zip(written, Model.load(model).networks.items(), strict=True):
        path = folder / "1/encoder.onnx"
        table = sample_table() if name == PAIRS else np.array([[3, 11, 12, 13, 4], [3, 14, 4, 0, 0]], np.int32)
        halved = onnx.TensorProto.FLOAT16 in {each.data_type for each in onnx.load(path).graph.initializer}
        assert halved == (name not in (ENCODER, PAIRS))
        np.testing.assert_allclose(OnnxNetwork(path).run(table), OnnxNetwork(network.path).run(table), atol=1e-2)
