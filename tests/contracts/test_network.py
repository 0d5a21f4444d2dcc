from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Offer
from offermatch.services.encoding.encoder import LARGEST_BATCH, Encoder
from offermatch.services.encoding.ngrams import tokens
from offermatch.services.runtime.connections import open_network
from offermatch.services.runtime.settings import Settings

TEXTS = ["brandwerk dx540t cordless drill", "brandwerk drill dx 540t", "glass kettle 1.7l with a long cable", ""]


@pytest.fixture(params=["onnx", pytest.param("triton", marks=pytest.mark.servers)])
def network(request, loaded):
    settings = Settings(triton=request.getfixturevalue("triton") if request.param == "triton" else None)
    return open_network(settings, loaded.model.encoder, loaded.model.fingerprint)


def test_like_texts_lie_close_and_both_sides_agree(network, loaded):
    vectors = network.run(tokens(TEXTS))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 0], abs=1e-4)
    assert vectors[0] @ vectors[1] > 0.5 > abs(vectors[0] @ vectors[2])
    np.testing.assert_allclose(vectors, loaded.encode.ngrams.run(tokens(TEXTS)), atol=1e-5)


def test_a_vector_does_not_depend_on_its_batch(network):
    with ThreadPoolExecutor(8) as threads:
        alone = list(threads.map(lambda text: network.run(tokens([text]))[0], TEXTS * 8))
    np.testing.assert_allclose(alone, network.run(tokens(TEXTS * 8)), atol=1e-5)


def test_more_offers_than_one_request_holds(network, loaded):
    offers = [Offer("a", str(number), f"item {number}") for number in range(LARGEST_BATCH + 1)]
    profiles = Encoder(network)(offers, loaded.extractor.read(offers))
    assert profiles[-1].vector == loaded.profiles(offers[-1:])[0].vector


@given(st.lists(st.text("ab1 ", max_size=12), min_size=1, max_size=5))
def test_a_texts_tokens_are_its_own(texts):
    for text, row in zip(texts, tokens(texts), strict=True):
        assert set(row) - {0} == set(tokens([text])[0]) - {0}


@pytest.mark.servers
def test_triton_batches_dynamically_and_lacks_other_encoders(triton, loaded):
    from tritonclient.grpc import InferenceServerClient

    from offermatch.services.encoding.triton_network import TritonNetwork
    from offermatch.services.encoding.triton_repository import served_name

    config = InferenceServerClient(triton).get_model_config(served_name(loaded.model.fingerprint)).config
    assert config.HasField("dynamic_batching")
    with pytest.raises(Unavailable, match="offermatch_encoder_other"):
        TritonNetwork(triton, "other").run(tokens(TEXTS))
