"""Readings in, profiles out, whichever side runs the network."""

from collections.abc import Sequence

from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Offer, Profile, Reading, offer_key, pack_vectors
from offermatch.services.domain.ports import Network
from offermatch.services.encoding.ngrams import DIMENSIONS, tokens

LARGEST_BATCH = 1_024


def encode(network: Network, offers: Sequence[Offer], readings: Sequence[Reading]) -> list[Profile]:
    packed = []
    for start in range(0, len(readings), LARGEST_BATCH):
        texts = [reading.text for reading in readings[start : start + LARGEST_BATCH]]
        vectors = network.run(tokens(texts))
        # A Triton whose Python backend does not fit its numpy reports ready, and returns empty tensors.
        if vectors.shape != (len(texts), DIMENSIONS):
            detail = f"it returned vectors of shape {vectors.shape} for {len(texts)} texts"
            raise Unavailable("The encoder", detail, "Write its repository again with `offermatch triton-repository`.")
        packed += pack_vectors(vectors)
    return [
        Profile(offer_key(offer.shop, offer.offer_id), offer, reading, vector)
        for offer, reading, vector in zip(offers, readings, packed, strict=True)
    ]
