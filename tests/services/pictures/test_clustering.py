"""Clustering pictured products. The network here sees only a picture's hue."""

import random
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from ipaddress import ip_network
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from picture_support import Shop, drawing, encoded
from PIL import Image
from support import KETTLE, Harness, offer, verdict

from offermatch.services.deciding import neighbourhood
from offermatch.services.domain.offers import ImageEmbedding, Scale, pack_vectors, with_picture
from offermatch.services.pictures.addresses import Guard
from offermatch.services.pictures.cache import SightCache
from offermatch.services.pictures.fetching import Fetcher
from offermatch.services.pictures.gallery import Gallery
from offermatch.services.pictures.head import Head
from offermatch.services.pictures.viewer import Viewer
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from services.deciding import test_invariants

COLOURS = {"abcdefghij": "red", "klmnopqrst": "lime", "uvw": "blue"}  # by the shops that show it
SCALE = Scale(0.5, 16, -8, 8, by_density=(16, 1, -0.4), thinnest=0.9, vouched=1)


@cache
def photo(shop):
    colour = next(colour for shops, colour in COLOURS.items() if shop in shops)
    shapes = drawing(ord(shop)).resize((48, 48)).convert("L").convert("RGB")
    return encoded(Image.blend(Image.new("RGB", shapes.size, colour), shapes, 0.3), "PNG")


def hue(table):
    colours = table.view(np.uint8).reshape(len(table), -1, 4)[..., :3].mean(axis=1, dtype=np.float32)
    return colours - colours.mean(axis=1, keepdims=True)


@pytest.fixture
def shop():
    with closing(Shop()) as started:
        started.pages = {name: photo(name) for name in "".join(COLOURS)}
        yield started


@pytest.fixture
def harness(loaded, tmp_path):
    fetcher = Fetcher(Guard((ip_network("127.0.0.1"),)))
    gallery = Gallery(fetcher, SightCache(tmp_path / "cache.db"), hue, "colour")
    viewer = Viewer(gallery, Head("colour", np.zeros(3, np.float32), scale=SCALE), "colour")
    seeing = replace(loaded, encode=replace(loaded.encode, pictures=viewer))
    with ExitStack() as stack:
        stack.callback(gallery.close)
        yield Harness(stack.enter_context(open_matcher(Settings(), "catalog.db", loaded=seeing)))


def send_late(harness, offers, between=()):
    """All are decided on their text, and then their pictures come, a few at a time."""
    harness.send(*({key: value for key, value in each.items() if key != "image_url"} for each in offers))
    harness.send(*between)
    before = harness.shops()
    harness.send(*offers)
    revisits = list(harness.matcher.late.remaining())
    random.Random(1).shuffle(revisits)
    for start in range(0, len(revisits), 3):
        harness.send(*revisits[start : start + 3])
    return before


def kettles(shop, shops):
    return [offer(name, KETTLE, image_url=shop.link(name)) for name in shops]


def test_late_pictures_part_what_equal_titles_joined(harness, shop):
    assert len(send_late(harness, kettles(shop, "".join(COLOURS)))) == 1
    assert harness.shops() == set(COLOURS)


def test_an_offer_without_a_picture_joins_one_part_or_waits_and_bridges_nothing(harness, shop):
    send_late(harness, [*kettles(shop, "abcdefgklm"), offer("x", KETTLE), offer("y", KETTLE)])
    assert {each.strip("xy") for each in harness.shops()} - {""} == {"abcdefg", "klm"}
    for apart in {"x", "y", "xy"} & harness.shops():
        assert harness.products[harness.decisions[f"{apart[0]}/1"]["product_id"]]["status"] == "provisional"


def test_looks_that_agree_move_nothing(harness, shop):
    send_late(harness, kettles(shop, "abcdefghij"))
    assert len(harness.products) == 1


def test_a_verdict_outranks_the_looks(harness, shop):
    send_late(harness, kettles(shop, "abkl"), between=[verdict("a", "k", True), verdict("a", "b", False)])
    [judged] = [shops for shops in harness.shops() if "a" in shops]
    assert ("k" in judged, "b" in judged) == (True, False)


def test_one_look_joins_no_two_sizes(harness, shop):
    sizes = {"a": " 1 l", "b": "", "c": " 2 l", "d": "", "e": " 1 l", "f": " 2 l"}
    send_late(harness, [offer(name, f"Aquaro olive oil{sizes[name]}", image_url=shop.link(name)) for name in sizes])
    assert {"".join(name for name in shops if sizes[name]) for shops in harness.shops()} - {""} == {"ae", "cf"}


def test_a_product_too_large_to_take_apart_is_not_read(harness, shop, monkeypatch):
    monkeypatch.setattr(neighbourhood, "LARGE", 4)
    harness.send(*kettles(shop, "abcdefghij"))
    monkeypatch.setattr(
        harness.catalog, "members", lambda product_ids, _: pytest.fail("it was read") if product_ids else {}
    )
    harness.send(offer("z", KETTLE, image_url=shop.link("a")))
    assert harness.shops() == {"abcdefghijz"}


def with_embeddings(offers, extractions, _):
    """By price, so that an offer's image embedding changes, comes and goes."""
    embeddings = {
        10: ImageEmbedding("", pack_vectors(np.eye(2))[0], SCALE),
        100: ImageEmbedding("", pack_vectors(np.eye(2))[1], SCALE),
    }
    return [
        with_picture(extraction, None, embeddings.get(each.price), 0)
        for each, extraction in zip(offers, extractions, strict=True)
    ]


class PicturedCatalogue(test_invariants.Catalogue):
    def __init__(self):
        super().__init__()
        loaded_models = test_invariants.LOADED_MODELS
        seeing = {
            name: replace(each, encode=replace(each.encode, classify=with_embeddings))
            for name, each in loaded_models.items()
        }
        self.stack.enter_context(mock.patch.dict(loaded_models, seeing))
        self.stack.enter_context(mock.patch.object(neighbourhood, "LARGE", 4))


TestPicturedCatalogue = PicturedCatalogue.TestCase
TestPicturedCatalogue.settings = settings(max_examples=8, stateful_step_count=14)
