"""Gives a model folder its classifier."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import embeddings_of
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
    real = [(dataset, read) for catalog in catalogs for dataset, read in catalog if not dataset.made_up]
    known = {
        (offer.shop, offer.offer_id): (offer, extraction)
        for dataset, read in real
        for offer, extraction in zip(dataset.offers, read, strict=True)
        if offer.category
    }
    offers, extractions = [each[0] for each in known.values()], [each[1] for each in known.values()]
    pictures = embeddings_of(extractions) if any(each.embedding for each in extractions) else None
    classifier, notes = fit_classifier(offers, extractions, recipe.taxonomy, vocabulary, pictures)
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
