"""Taxonomies, and classifying offers into them."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Harness, offer, run, write_feed

from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.classifier import Classifier
from offermatch.services.categories.taxonomy import Taxonomy
from offermatch.services.categories.taxonomy_file import MOST_LINES, read_taxonomy
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.records.provenance import sources_of
from offermatch.services.runtime.model import SHIPPED, Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from offermatch.services.training.category_fitting import fit_classifier
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.trainer import Trainer

VOCABULARY = Vocabulary()
KINDS = {
    "Home > Kitchen > Kettles": "kitchen kettle",
    "Home > Kitchen > Toasters": "kitchen toaster",
    "Tools > Drills": "cordless drill",
}
PATHS = ["Food, Drink & Tea", "Food, Drink & Tea > Coffee", "Home", "Home > Coffee Tables", "Home > Cat & Dog Beds"]
ROWS = [[str(number), *path.split(" > ")] for number, path in enumerate(PATHS, 1)]
FORMS = {
    "plain": "\n".join(["# Version: 1", *PATHS]),
    "ids": "\ufeffMy list\r\n\r\n" + "\r\n".join(f"{number} - {path}" for number, path in enumerate(PATHS, 1)),
    "leaves": "\n".join(path.replace(" > ", "/") for path in PATHS if ">" in path),
    "semicolons": "\n".join(["id;top;next", *map(";".join, ROWS)]),
    "commas": "\n".join(",".join(f'"{cell}"' for cell in row) + "," for row in ROWS),
}


def labelled(kinds=KINDS, each=25):
    pick = random.Random(1)
    brands = ["Aquaro", "Brandwerk", "Lumora", "Valdoro"]
    return [
        Offer("shop", f"{category}{n}", f"{pick.choice(brands)} X{pick.randrange(9999)} {words}", category=category)
        for category, words in kinds.items()
        for n in range(each)
    ]


def fitted(offers, taxonomy=None, pictures=None):
    classifier, _ = fit_classifier(offers, Extractor(VOCABULARY).read(offers), taxonomy, VOCABULARY, pictures)
    classifier.save(Path("categories.npz"))
    return Classifier.load(Path("categories.npz"), VOCABULARY)


def category(classify, title, own=None, picture=None):
    offers = [Offer("a", "1", title, category=own)]
    return classify(offers, Extractor(VOCABULARY).read(offers), picture)[0].category


@pytest.mark.parametrize("separator", [">", " | ", "/", " / ", " » ", "\\", " -> "])
def test_any_usual_separator_divides_a_path(separator):
    assert Taxonomy.of([path.replace(" > ", separator) for path in KINDS]).paths == Taxonomy.of(KINDS).paths


def test_it_stops_where_it_is_sure():
    classify = fitted(labelled())
    assert category(classify, "Novo T55 toaster") == "Home > Kitchen > Toasters"
    assert category(classify, "Novo kitchen") == "Home > Kitchen"
    assert category(classify, "Woollen socks") == ""


def test_a_shops_own_category_stands_or_is_deepened():
    classify = fitted(labelled())
    assert category(classify, "Novo toaster", "tools/DRILLS") == "Tools > Drills"
    assert category(classify, "Novo toaster", "Home") == "Home > Kitchen > Toasters"
    assert category(classify, "Novo toaster", "Breakfast") == "Home > Kitchen > Toasters"
    assert category(classify, "Woollen socks", "Clothes") == "Clothes"


def test_a_picture_tells_what_a_title_does_not():
    offers = labelled({"Apples": "fruit", "Pears": "fruit"}, 60)
    rows = np.eye(2, dtype=np.float32)
    classify = fitted(offers, pictures=rows.repeat(60, axis=0))
    assert [category(classify, "Novo fruit", picture=row[None]) for row in rows] == ["Apples", "Pears"]


@pytest.mark.parametrize("form", [*FORMS, "gzip", "workbook"])
def test_every_form_of_a_taxonomy_reads_alike(form):
    path = Path("taxonomy")
    if form == "workbook":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append([int(row[0]), *row[1:]])
        book.save(path)
    else:
        path.write_bytes(gzip.compress(FORMS["ids"].encode()) if form == "gzip" else FORMS[form].encode())
    taxonomy = read_taxonomy(path)
    assert taxonomy.paths[1:] == PATHS
    assert taxonomy.paths[taxonomy.locate("4")] == ("" if form in ("plain", "leaves") else "Home > Coffee Tables")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# nothing\n", "fewer than two"),
        (b'{"title": "a"}\n', "not a list of categories"),
        (b"A\nCaf\xe9\n", "line 2: it is not UTF-8"),
        (b"A\n" + b"b" * 5_000, "line 2"),
        (b"A\n" * (MOST_LINES + 1), "more than"),
        (b"id,parent,name\n1,,Home\n2,1,Beds\n3,1,Tables\n", "column of numbers"),
        (b"Home;;1\nHome;Beds;2\nHome;Tables;3\n", "column of numbers"),
    ],
    ids=["empty", "json", "encoding", "long line", "many lines", "parents", "ids last"],
)
def test_a_bad_taxonomy_is_refused(content, cause):
    Path("taxonomy").write_bytes(content)
    with pytest.raises(OffermatchError, match=cause):
        read_taxonomy(Path("taxonomy"))


@given(st.lists(st.text("abA >/|&é-", max_size=12), max_size=6))
def test_a_taxonomy_finds_its_own_paths(categories):
    taxonomy = Taxonomy.of(categories)
    assert all(parent < node for node, parent in enumerate(taxonomy.parents) if node)
    assert [taxonomy.locate(path) for path in taxonomy.paths] == list(range(len(taxonomy.paths)))


def test_names_serve_where_there_are_no_examples():
    Path("taxonomy").write_text(FORMS["ids"])
    classify = fitted(labelled({"2": "arabica beans", "Pets | Cat beds": "igloo"}), read_taxonomy(Path("taxonomy")))
    assert category(classify, "Nordwald oak coffee table") == "Home > Coffee Tables"
    assert category(classify, "Soft dog bed with coffee print") == "Home > Cat & Dog Beds"
    assert category(classify, "Novo arabica beans") == "Food, Drink & Tea > Coffee"
    assert category(classify, "Novo igloo") == "Home > Cat & Dog Beds"
    assert category(classify, "Woollen socks", "Clothes") == ""


def test_a_taxonomy_alone_makes_a_model():
    Path("taxonomy").write_text(FORMS["plain"])
    run("train", "--taxonomy", "taxonomy", "--out", "model")
    feed = write_feed("feed", [offer("a", "Oak coffee table"), offer("b", "Socks", category="Clothes")])
    printed = run("extract", feed, "--model", "model").stdout.splitlines()
    assert [json.loads(line)["category"] for line in printed] == ["Home > Coffee Tables", None]
    assert Model.load(Path("model")).fingerprint == Model.load().fingerprint


def test_products_carry_what_train_learned():
    card = Trainer(Settings(), lambda _: None, Recipe(base=SHIPPED)).train([Dataset(labelled(each=8))], Path("model"))
    assert "Classifies into 6 categories, 3 of them learned from 24 offers." in card.notes
    with open_matcher(Settings(model=Path("model")), "catalog.db") as matcher:
        harness = Harness(matcher)
        harness.send(
            offer("a", "Novo KT-7710 kitchen kettle", category="Sale"), offer("b", "Novo KT7710 kitchen kettle")
        )
        [product] = matcher.catalog.products(harness.products).values()
        [told] = [each for each in sources_of(matcher.catalog, product) if each.name == "category"]
    assert harness.products[product.product_id]["category"] == told.value == "Home > Kitchen > Kettles"
    assert (told.classified, told.shops) == (True, ["a", "b"])


def test_a_name_is_one_category_in_any_unicode_form():
    taxonomy = Taxonomy.of(["Küche > Töpfe", "Ku\u0308che > Pfannen", "\uff2büche"])
    assert taxonomy.paths == ["", "Küche", "Küche > Töpfe", "Küche > Pfannen"]
    assert taxonomy.locate("Ku\u0308che > To\u0308pfe") == 2
