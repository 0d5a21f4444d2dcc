"""The learned extractors, on a made-up catalog."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from offermatch.services.attributes.tagging.examples import Mention, read_example
from offermatch.services.attributes.tagging.lattice import MIN_PROBABILITY, Lattice
from offermatch.services.attributes.tagging.tagger import Span, Tagger
from offermatch.services.attributes.tagging.tokens import Layout
from offermatch.services.attributes.tagging.training import fit_tagger
from offermatch.services.domain.offers import Offer

listing = partial(Offer, "shop", "1")


def catalog(size: int, seed: int) -> list[Offer]:
    """Brands and part numbers hardly repeat, so only the CRF can find them."""
    draw = random.Random(seed)
    offers = []
    for _ in range(size):
        brand = "".join(draw.choice("bdklmrtvz") + draw.choice("aeiou") for _ in range(3)).title()
        mpn = f"{draw.choice('KQX')}{draw.choice('LRT')}-{draw.randrange(100, 999)}"
        finish = draw.choice(["Oak", "Smoked Oak", "Brushed Steel", "Walnut"])
        kind = draw.choice(["lamp", "shelf"])
        title = draw.choice([f"{brand} {mpn} {kind} in {finish}", f"New {finish} {kind} by {brand}, {mpn}"])
        offers.append(listing(title, brand=brand, mpn=mpn, category=kind, attributes={"Finish": finish}))
    return offers


def stated(offer: Offer) -> set[tuple[str, str | None]]:
    return {("brand", offer.brand), ("mpn", offer.mpn), *offer.attributes.items()}


def share_right(tagger: Tagger, offers: list[Offer]) -> float:
    answers = tagger.tag([listing(offer.title, category=offer.category) for offer in offers])
    return sum(set(spans) == stated(offer) for offer, spans in zip(offers, answers, strict=True)) / len(offers)


@pytest.fixture(scope="module")
def tagger() -> Tagger:
    return fit_tagger(catalog(150, seed=0))


def test_finds_values_that_it_has_not_seen(tagger: Tagger) -> None:
    assert share_right(tagger, catalog(100, seed=1)) > 0.95


def test_the_longest_value_wins_and_spans_follow_the_title(tagger: Tagger) -> None:
    [spans] = tagger.tag([listing("Zumira KT-204 lamp in SMOKED  OAK", category="lamp")])
    assert spans == [Span("brand", "Zumira"), Span("mpn", "KT-204"), Span("Finish", "SMOKED  OAK")]


@pytest.mark.parametrize("category", [None, "never seen"])
def test_needs_no_known_category(tagger: Tagger, category: str | None) -> None:
    assert share_right(tagger, [replace(offer, category=category) for offer in catalog(100, seed=1)]) > 0.9


def test_guesses_nothing_in_a_script_that_it_was_not_taught(tagger: Tagger) -> None:
    assert tagger.tag([listing("מנורה 250 לשולחן", category="lamp")]) == [[]]


def test_an_empty_field_does_not_teach_that_titles_lack_the_value() -> None:
    offers = [replace(offer, brand=None) if index % 4 else offer for index, offer in enumerate(catalog(200, seed=0))]
    assert share_right(fit_tagger(offers), catalog(100, seed=1)) > 0.9


def test_one_offer_is_enough_for_the_dictionary() -> None:
    tagger = fit_tagger([listing("Vexa Home kettle", brand="Vexa Home")])
    assert tagger.tag([listing("Steel toaster from VEXA HOME, two slots")]) == [[Span("brand", "VEXA HOME")]]


@pytest.mark.parametrize(
    "offers",
    [
        [],
        [listing("Kettle")],
        [listing("", brand="Vexa")],
        [listing("Kettle - red", brand="n/a", attributes={"x": "-"})],
    ],
)
def test_finds_nothing_when_there_was_nothing_to_learn(offers: list[Offer], tmp_path: Path) -> None:
    fit_tagger(offers).save(tmp_path / "tagger")
    assert Tagger.load(tmp_path / "tagger").tag([listing("Vexa kettle")]) == [[]]


def test_the_same_offers_give_the_same_file_and_answers(tagger: Tagger, tmp_path: Path) -> None:
    tagger.save(tmp_path / "first")
    fit_tagger(catalog(150, seed=0)).save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    offers = catalog(50, seed=2)
    assert Tagger.load(tmp_path / "first").tag(offers) == tagger.tag(offers)


@pytest.mark.parametrize("kept", [0, 3, 2000])
def test_a_damaged_file_is_refused_by_name(tagger: Tagger, tmp_path: Path, kept: int) -> None:
    path = tmp_path / "cut"
    tagger.save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cut is not a usable tagger"):
        Tagger.load(path)


def test_answers_do_not_depend_on_the_batch_or_the_thread(tagger: Tagger) -> None:
    offers = [*catalog(150, seed=3), listing(""), *catalog(150, seed=4), listing(" ")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda offer: tagger.tag([offer])[0], offers)) == tagger.tag(offers)


@pytest.mark.parametrize("piece", ["a", " ", "Oak ", "1.", "&#", "灯", "\ud800", "\0"])
def test_only_the_start_of_a_huge_title_is_read(tagger: Tagger, piece: str) -> None:
    assert tagger.tag([listing(piece * 1_000_000 + " in Smoked Oak")]) == tagger.tag([listing(piece * 400)])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text() | st.sampled_from(["Oak", "by", "KT-204", "(", ")"])).map(" ".join), max_size=4))
def test_spans_are_slices_of_any_title(tagger: Tagger, titles: list[str]) -> None:
    for title, spans in zip(titles, tagger.tag([listing(title) for title in titles]), strict=True):
        assert all(span.text and span.text in title for span in spans)
        assert len({span.name for span in spans}) == len(spans)


@pytest.mark.parametrize(
    ("title", "value", "mentions"),
    [
        ("Card 32GB", "32 gb", [(1, 1, 0)]),
        ("Pump AB-12/x", "ab12x", [(1, 5, 0)]),
        ("Mens shorts", "Men", [(0, 1, 1)]),
        ("Women shorts", "Men", []),
        ("Card 128", "12", []),
        ("Oak shelf, oak", "Oak", [(0, 1, 0), (3, 1, 0)]),
    ],
)
def test_locates_stated_values(title: str, value: str, mentions: list[tuple[int, int, int]]) -> None:
    assert read_example(listing(title, attributes={"x": value})).mentions == [Mention("x", *at) for at in mentions]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_span_probabilities_equal_those_from_listing_every_path(seed: int, lengths: list[int]) -> None:
    draw, layout = np.random.default_rng(seed), Layout(np.array(lengths))
    emissions = draw.lognormal(size=(sum(lengths), 3)).astype(np.float32)
    transitions = draw.lognormal(size=(len(lengths), 3, 3)).astype(np.float32)
    transitions[:, 0, 2] = 0
    expected = np.zeros((sum(lengths), 5))
    for first, length, moves in zip(layout.first, lengths, transitions, strict=True):
        for path in itertools.product((0, 1), *[(0, 1, 2)] * (length - 1)):
            weight = emissions[first + np.arange(length), path].prod() * moves[path[:-1], path[1:]].prod()
            expected[first : first + length, 0] += weight
            for start in np.flatnonzero(np.array(path) == 1):
                size = 1 + len(list(itertools.takewhile(lambda label: label == 2, path[start + 1 :])))
                expected[first + start, size] += weight
    expected = expected[:, 1:] / expected[:, :1]
    guesses = Lattice(layout, emissions, transitions).guesses()
    assert len(guesses.start) == (expected > MIN_PROBABILITY).sum()
    assert guesses.probability == pytest.approx(expected[guesses.start, guesses.length - 1], abs=1e-4)
