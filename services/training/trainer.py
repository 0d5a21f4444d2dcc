"""From lessons to a model folder."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import Rules, default_rules
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.feed import Feed
from offermatch.services.runtime import model as files
from offermatch.services.runtime.model import Manifest, Model, save_scorer, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert
from offermatch.services.scoring.words import count_words
from offermatch.services.training.card import Card
from offermatch.services.training.categories import add_classifier
from offermatch.services.training.examples import Lesson
from offermatch.services.training.folders import draft_of
from offermatch.services.training.pictures import PictureTeacher, inherit_pictures
from offermatch.services.training.reading import Progress, Read, make_encoder, make_extractor, make_sentence_encoder
from offermatch.services.training.recipe import Recipe, has_torch
from offermatch.services.training.studies import FOLDS, Study
from offermatch.services.training.synthetic import made_up_lesson, sharing_a_gtin
from offermatch.services.training.trees import fit_trees
from offermatch.services.training.tuning import Tuner
from offermatch.services.training.unlabelled import corrected, identified_pairs

FEWEST_OFFERS = 20
PLENTY_OF_MATCHES = 300
MADE_UP_FROM = 1_500  # offers of each lesson
PRIOR_FROM_TITLES = 5  # a rarer word stays out of the prior


@dataclass
class Trainer:
    settings: Settings
    progress: Progress
    recipe: Recipe
    feeds: Sequence[Feed] = ()  # where the offers come from, for their local pictures

    def train(self, lessons: Sequence[Lesson], out: Path) -> Card:
        if sum(len(lesson.offers) for lesson in lessons) < FEWEST_OFFERS:
            raise OffermatchError("There are too few offers to learn from", f"Give at least {FEWEST_OFFERS}.")
        if len({same for lesson in lessons for *_, same in lesson.pairs}) == 1 and not (
            self.recipe.base or any(lesson.labels for lesson in lessons)
        ):
            raise OffermatchError("The pairs hold only one answer", "Give some that match and some that do not.")
        base = Model.load(self.recipe.base) if self.recipe.base else None
        with draft_of(out) as folder:
            return self._train(lessons, base, folder)

    def _train(self, lessons: Sequence[Lesson], base: Model | None, folder: Path) -> Card:
        card = Card(self.recipe.wanted_precision, [lesson.described() for lesson in lessons])
        if base:
            card.sources.append(f"the model {base.name}, which it continues")
        elif not has_torch():
            card.notes.append("The torch extra is not installed, so the encoder's weights are the shipped ones.")
        manifest, extractor = self._inherit(base, folder) if base else self._learn_attributes(lessons, folder)
        labelled = any(lesson.labels or lesson.pairs for lesson in lessons)
        if not (labelled or base):
            manifest = msgspec.structs.replace(Model.load().manifest, cues=manifest.cues)
        self.progress("reading offers")
        catalogs = [self._with_made_up_pairs(lesson, extractor) for lesson in lessons]
        parts = [each for catalog in catalogs for each in catalog]
        if self.settings.images:
            card.notes.append(PictureTeacher(self.settings, self.feeds, self.progress).teach(parts, base, folder))
        expert = self._draft(manifest, parts, base, folder)
        studies = list(self._studies(catalogs, expert, labelled))
        pairs = sum(len(study.answers) for study in studies)
        self.progress(f"fitting trees to {pairs:,} pairs")
        if labelled:
            fitted = fit_trees(studies, manifest.evidence, base.trees() if base else None, self.recipe.general)
            trees, remark = fitted.whole, f"leaving out {fitted.weak_positives:,} unsupported matches"
            real = [at for at, study in enumerate(studies) if not study.lesson.made_up]
            scores = [fitted.held_out[at] for at in real]
            Tuner(expert, manifest, fitted, [studies[at] for at in real], scores, card, self.progress).tune(
                self.recipe, folder
            )
        else:
            trees, remark = corrected(expert.model.trees(), studies), "all unlabelled, so no precision is assured"
        card.notes.insert(0, f"Fitted {trees.booster.num_trees()} trees to {pairs:,} pairs, {remark}.")
        self.progress("learning categories")
        card.notes += add_classifier(catalogs, self.recipe, base, Vocabulary(self.settings.vocabulary), folder)
        card.policies = manifest.policies
        save_scorer(folder, trees, expert.weights.prior)
        seal(folder, manifest)
        (folder / files.CARD).write_text(card.markdown(), "utf-8")
        return card

    def _studies(self, catalogs: Sequence[Sequence[Read]], expert: Expert, labelled: bool) -> Iterator[Study]:
        for number, catalog in enumerate(catalogs):
            self.progress(f"comparing pairs, set {number + 1} of {len(catalogs)}")
            fold = number % FOLDS if self.recipe.general and len(catalogs) >= FOLDS else None
            for lesson, read in catalog:
                profiles = expert.encode(lesson.offers, read)
                if not (labelled or lesson.made_up):
                    lesson.pairs = identified_pairs(profiles)
                if lesson.labels or lesson.pairs:
                    yield Study.of(lesson, profiles, expert.weights, fold)

    def _inherit(self, base: Model, folder: Path) -> tuple[Manifest, Extractor]:
        sentences = (files.SENTENCES, files.tokenizer_of(files.SENTENCES)) if files.SENTENCES in base.networks else ()
        for name in (files.TAGGER, files.ENCODER, *sentences):
            shutil.copyfile(base.folder / name, folder / name)
        inherit_pictures(base, folder)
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
