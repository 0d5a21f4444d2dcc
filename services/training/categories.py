"""Gives a model folder its classifier."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import looks_of
from offermatch.services.runtime.model import CARD, CATEGORIES, Model, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.training.card import Card
from offermatch.services.training.category_fitting import fit_classifier
from offermatch.services.training.folders import draft_of
from offermatch.services.training.reading import Read
from offermatch.services.training.recipe import Recipe


def add_classifier(
    catalogs: Sequence[Sequence[Read]],
    recipe: Recipe,
    base: Model | None,
    vocabulary: Vocabulary,
    folder: Path,
) -> list[str]:
    """Returns notes for the card. A model that is continued keeps its own, unless the recipe has a taxonomy."""
    if not recipe.taxonomy and base and CATEGORIES in base.manifest.checksums:
        shutil.copyfile(base.folder / CATEGORIES, folder / CATEGORIES)
        return []
    if not recipe.taxonomy and recipe.general:
        return []
    real = [(lesson, read) for catalog in catalogs for lesson, read in catalog if not lesson.made_up]
    known = {
        (offer.shop, offer.offer_id): (offer, reading)
        for lesson, read in real
        for offer, reading in zip(lesson.offers, read, strict=True)
        if offer.category
    }
    offers, readings = [each[0] for each in known.values()], [each[1] for each in known.values()]
    pictures = looks_of(readings) if any(each.look for each in readings) else None
    classifier, notes = fit_classifier(offers, readings, recipe.taxonomy, vocabulary, pictures)
    if classifier:
        classifier.save(folder / CATEGORIES)
    return notes


def copy_with_taxonomy(settings: Settings, recipe: Recipe, out: Path) -> Card:
    """With no offers to learn from, all else stays as it is."""
    base = Model.load(recipe.base)
    with draft_of(out) as folder:
        for name in base.manifest.checksums:
            shutil.copyfile(base.folder / name, folder / name)
        notes = add_classifier([], recipe, base, Vocabulary(settings.vocabulary), folder)
        card = Card(None, [f"the model {base.name}, and a taxonomy"], notes, base.manifest.policies)
        seal(folder, base.manifest)
        (folder / CARD).write_text(card.markdown(), "utf-8")
    return card
