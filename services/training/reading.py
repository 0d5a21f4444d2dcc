"""The first half of a model: what reads and encodes an offer."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from offermatch.services.attributes.classifier import Cues, learn_cues
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.tagging.training import fit_tagger
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Extraction, Offer
from offermatch.services.domain.ports import Network
from offermatch.services.encoding.wordpieces import spelled_out
from offermatch.services.runtime.model import ENCODER, SENTENCES, TAGGER, Model
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.datasets import Dataset
from offermatch.services.training.recipe import Recipe, has_torch

Progress = Callable[[str], None]
Read = tuple[Dataset, list[Extraction]]

# Weights that fit some catalogs closely do harm on others.
LEARNING_RATE, GENERAL_LEARNING_RATE = 0.12, 0.03


def make_extractor(
    offers: Sequence[Offer], vocabulary: Vocabulary, general: bool, folder: Path
) -> tuple[Extractor, Cues]:
    if general:
        offers = [Offer(each.shop, each.offer_id, each.title, brand=each.brand, mpn=each.mpn) for each in offers]
    tagger = fit_tagger(offers)
    tagger.save(folder / TAGGER)
    cues = learn_cues(Extractor(vocabulary).read([each for each in offers if each.attributes or each.condition]))
    return Extractor(vocabulary, tagger, cues), cues


def make_encoder(datasets: Sequence[Read], recipe: Recipe, folder: Path, progress: Progress) -> Network | None:
    """Returns the encoder as it was before tuning. Without torch, the shipped one is kept."""
    shutil.copyfile(Model.load().encoder, folder / ENCODER)
    if not has_torch():
        return None
    from offermatch.services.training.contrastive import Partners
    from offermatch.services.training.ngram_encoder import fit_encoder, untuned_encoder

    untuned = untuned_encoder(
        [extraction.text for dataset, read in datasets if not dataset.made_up for extraction in read]
    )
    if not recipe.keep_encoder:
        partners = Partners([extraction.text for _, read in datasets for extraction in read], products_of(datasets))
        rate = GENERAL_LEARNING_RATE if recipe.general else LEARNING_RATE
        fit_encoder(untuned, partners, rate, folder / ENCODER, progress)
    return untuned


def make_sentence_encoder(datasets: Sequence[Read], name: str, folder: Path, progress: Progress) -> int:
    """Returns the length of its vectors."""
    from offermatch.services.training.contrastive import Partners
    from offermatch.services.training.sentence_encoder import fit_sentence_encoder

    titles = [spelled_out(offer) for dataset, _ in datasets for offer in dataset.offers]
    return fit_sentence_encoder(name, Partners(titles, products_of(datasets)), folder / SENTENCES, progress)


def products_of(datasets: Sequence[Read]) -> Indices:
    numberings = [dataset.products() for dataset, _ in datasets]
    starts = np.cumsum([0, *(each.max() + 1 for each in numberings)])
    return np.concatenate([each + start for each, start in zip(numberings, starts, strict=False)])
