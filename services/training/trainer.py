"""From lessons to a model folder."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import Rules, default_rules
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime import model as files
from offermatch.services.runtime.model import Manifest, Model, save_scorer, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert
from offermatch.services.scoring.words import count_words
from offermatch.services.training.card import Card
from offermatch.services.training.examples import Lesson
from offermatch.services.training.reading import Progress, Read, make_encoder, make_extractor, make_sentence_encoder
from offermatch.services.training.recipe import Recipe, has_torch
from offermatch.services.training.self_labelling import self_labelled_pairs
from offermatch.services.training.studies import FOLDS, Study
from offermatch.services.training.synthetic import made_up_lesson, sharing_a_gtin
from offermatch.services.training.trees import fit_trees
from offermatch.services.training.tuning import Tuner

FEWEST_OFFERS = 20
PLENTY_OF_MATCHES = 300
MADE_UP_FROM = 1_500  # offers of each lesson
PRIOR_FROM_TITLES = 5  # a rarer word stays out of the prior


@dataclass
class Trainer:
    settings: Settings
    progress: Progress
    recipe: Recipe

    def train(self, lessons: Sequence[Lesson], out: Path) -> Card:
        if out.exists() and any(out.iterdir()) and not (out / files.MANIFEST).exists():
            raise OffermatchError(f"{out} holds other files than a model's", "Give --out an empty or new folder.")
        if sum(len(lesson.offers) for lesson in lessons) < FEWEST_OFFERS:
            raise OffermatchError("There are too few offers to learn from", f"Give at least {FEWEST_OFFERS}.")
        base = Model.load(self.recipe.base) if self.recipe.base else None
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:  # an older model in `out` stays whole until this one is
            card = self._train(lessons, base, Path(scratch))
            for name in files.OPTIONAL:
                (out / name).unlink(missing_ok=True)
            for file in Path(scratch).iterdir():
                shutil.copyfile(file, out / file.name)
        return card

    def _train(self, lessons: Sequence[Lesson], base: Model | None, folder: Path) -> Card:
        card = Card(self.recipe.precision, [lesson.described() for lesson in lessons])
        unlabelled = not any(lesson.labels or lesson.pairs for lesson in lessons)
        if base:
            card.sources.append(f"the model {base.name}, which it continues")
        elif not has_torch():
            card.notes.append("The torch extra is not installed, so the encoder's weights are the shipped ones.")
        manifest, extractor = self._inherit(base, folder) if base else self._learn_attributes(lessons, folder)
        teacher = base or (Model.load() if unlabelled else None)
        if teacher and not base:
            manifest = msgspec.structs.replace(teacher.manifest, cues=manifest.cues)
        self.progress("reading offers")
        catalogs = [self._with_made_up_pairs(lesson, extractor) for lesson in lessons]
        expert = self._draft(manifest, [each for catalog in catalogs for each in catalog], base, folder)
        if unlabelled:
            self.progress("matching the offers, for labels to learn from")
            for (lesson, read), *_ in catalogs:
                lesson.pairs = self_labelled_pairs(expert.encode(lesson.offers, read), expert)

        studies = []
        for number, catalog in enumerate(catalogs):
            self.progress(f"comparing pairs, set {number + 1} of {len(catalogs)}")
            fold = number % FOLDS if self.recipe.general and len(catalogs) >= FOLDS else None
            studies += [
                Study.of(lesson, expert.encode(lesson.offers, read), expert.weights, fold)
                for lesson, read in catalog
                if lesson.labels or lesson.pairs
            ]
        pairs = sum(len(study.answers) for study in studies)
        self.progress(f"fitting trees to {pairs:,} pairs")
        fitted = fit_trees(studies, manifest.evidence, teacher.trees() if teacher else None, self.recipe.general)
        save_scorer(folder, fitted.whole, expert.weights.prior)
        card.notes.append(
            f"Fitted {fitted.whole.booster.num_trees()} trees to {pairs:,} pairs, "
            f"less {fitted.weak_positives:,} matches that nothing in the offers bears out."
        )

        real = [at for at, study in enumerate(studies) if not study.lesson.made_up]
        scores = [fitted.held_out[at] for at in real]
        tuner = Tuner(expert, manifest, fitted, [studies[at] for at in real], scores, card, self.progress)
        if unlabelled:
            card.notes.append("With no labels, the thresholds are those of the model that it started from.")
        else:
            tuner.tune(self.recipe, folder)
        card.policies = manifest.policies
        seal(folder, manifest)
        (folder / files.CARD).write_text(card.markdown(), "utf-8")
        return card

    def _inherit(self, base: Model, folder: Path) -> tuple[Manifest, Extractor]:
        sentences = (files.SENTENCES, files.tokenizer_of(files.SENTENCES)) if files.SENTENCES in base.networks else ()
        for name in (files.TAGGER, files.ENCODER, *sentences):
            shutil.copyfile(base.folder / name, folder / name)
        return msgspec.structs.replace(base.manifest, blend=None), base.extractor(Vocabulary(self.settings.vocabulary))

    def _learn_attributes(self, lessons: Sequence[Lesson], folder: Path) -> tuple[Manifest, Extractor]:
        self.progress("learning attributes")
        vocabulary, offers = (
            Vocabulary(self.settings.vocabulary),
            [each for lesson in lessons for each in lesson.offers],
        )
        extractor, cues = make_extractor(offers, vocabulary, self.recipe.general, folder)
        return Manifest(rules=Rules(default_rules(vocabulary.measures)), cues=cues), extractor

    def _with_made_up_pairs(self, lesson: Lesson, extractor: Extractor) -> list[Read]:
        """They cover what few labels cannot, but blur what many can."""
        read = extractor.read(lesson.offers)
        if len(lesson.same_pairs()) >= PLENTY_OF_MATCHES and not self.recipe.general:
            return [(lesson, read)]
        if not (lesson.labels or lesson.pairs):
            lesson = replace(lesson, pairs=sharing_a_gtin(read))
        contrast = Contrast(Vocabulary(self.settings.vocabulary))
        made_up = made_up_lesson(lesson.offers, read, MADE_UP_FROM, extractor, contrast)
        return [(lesson, read), (made_up, extractor.read(made_up.offers))]

    def _draft(self, manifest: Manifest, lessons: Sequence[Read], base: Model | None, folder: Path) -> Expert:
        """What reads, encodes and judges during training. Its trees are the base model's or the shipped one's."""
        untuned = None
        if base:
            prior = base.word_prior()
        else:
            readings = [reading for lesson, read in lessons if not lesson.made_up for reading in read]
            counts = count_words(readings)
            prior = (counts * (counts >= PRIOR_FROM_TITLES) / len(readings)).astype(np.float32)
            untuned = make_encoder(lessons, self.recipe, folder, self.progress)
        if self.recipe.encoder:
            manifest.sentence_dimensions = make_sentence_encoder(lessons, self.recipe.encoder, folder, self.progress)
        save_scorer(folder, (base or Model.load()).trees(), prior)
        seal(folder, manifest)
        expert = Expert.load(self.settings.model_copy(update={"model": folder, "triton": None}))
        # The tuned encoder remembers its partners, and would teach the trees that any candidate is likely one.
        return replace(expert, encode=replace(expert.encode, ngrams=untuned)) if untuned else expert
