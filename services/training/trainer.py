"""From lessons to a model folder."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from offermatch.services.attributes.classifier import Cues, learn_cues
from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import default_rules
from offermatch.services.attributes.tagging.training import fit_tagger
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer, Reading
from offermatch.services.encoding.encoder import encode
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.runtime.model import ENCODER, MANIFEST, TAGGER, Model, save_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.scoring.words import WordWeights, count_words
from offermatch.services.training.examples import Lesson
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.synthetic import made_up_lesson
from offermatch.services.training.trees import PairTable, fit_trees

Progress = Callable[[str], None]
Read = tuple[Lesson, list[Reading]]

FEWEST_OFFERS = 20
MADE_UP_FROM = 1_500  # offers of a lesson with labels; ten times as many of one without
PRIOR_FROM_TITLES = 5  # a rarer word stays out of the prior


@dataclass
class Report:
    examples: int
    trees: int
    tuned_encoder: bool


@dataclass
class Trainer:
    settings: Settings
    progress: Progress
    general: bool = False  # for catalogs unlike these: keep the default rules, and tag only brands and part numbers

    def train(self, lessons: Sequence[Lesson], valid: Sequence[Lesson], out: Path) -> Report:
        """`valid` only stops the trees early. A lesson with no labels teaches through made-up pairs alone."""
        if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
            raise OffermatchError(f"{out} holds other files than a model's", "Give --out an empty or new folder.")
        if sum(len(lesson.offers) for lesson in lessons) < FEWEST_OFFERS:
            raise OffermatchError("There are too few offers to learn from", f"Give at least {FEWEST_OFFERS}.")
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:  # an older model in `out` stays whole until this one is
            report = self._train(lessons, valid, Path(scratch))
            for file in Path(scratch).iterdir():
                shutil.copyfile(file, out / file.name)
        return report

    def _train(self, lessons: Sequence[Lesson], valid: Sequence[Lesson], folder: Path) -> Report:
        vocabulary = Vocabulary(self.settings.vocabulary)
        extractor, cues = self._make_extractor([offer for each in lessons for offer in each.offers], vocabulary, folder)
        self.progress("reading offers")
        real = [(lesson, extractor.read(lesson.offers)) for lesson in lessons]
        made_up = (
            made_up_lesson(each.offers, read, MADE_UP_FROM * (1 if each.labels or each.pairs else 10))
            for each, read in real
        )
        invented = [(lesson, extractor.read(lesson.offers)) for lesson in made_up]
        readings = [reading for _, read in real for reading in read]
        counts = count_words(readings)
        prior = WordWeights((counts * (counts >= PRIOR_FROM_TITLES) / len(readings)).astype(np.float32))
        tuned = self._make_encoder(readings, [*real, *invented], folder / ENCODER)
        network, learner = OnnxNetwork(folder / ENCODER), RuleLearner(Contrast(vocabulary))
        table, held_out = PairTable(), PairTable()

        def add(target: PairTable, lesson: Lesson, read: list[Reading], words: WordWeights) -> None:
            profiles = encode(network, lesson.offers, read)
            target.add(profiles, lesson.examples(profiles), words, lesson.made_up)
            if target is table and not (lesson.made_up or self.general):
                for left, right in lesson.same_pairs():
                    learner.see_match(profiles[left], profiles[right])

        for number, (taught, imagined) in enumerate(zip(real, invented, strict=True), start=1):
            self.progress(f"comparing pairs, set {number} of {len(real)}")
            words = prior.including(taught[1])
            for lesson, read in (taught, imagined):
                add(table, lesson, read, words)
        for lesson in valid:
            read = extractor.read(lesson.offers)
            add(held_out, lesson, read, prior.including(read))
        self.progress(f"fitting trees to {len(table.answers):,} pairs")
        trees = fit_trees(table, held_out)
        save_model(folder, trees, prior.prior, learner.rules(default_rules(vocabulary.measures)), cues)
        return Report(len(table.answers), trees.num_trees(), tuned)

    def _make_extractor(self, offers: Sequence[Offer], vocabulary: Vocabulary, folder: Path) -> tuple[Extractor, Cues]:
        self.progress("learning attributes")
        if self.general:
            offers = [Offer(each.shop, each.offer_id, each.title, brand=each.brand, mpn=each.mpn) for each in offers]
        tagger = fit_tagger(offers)
        tagger.save(folder / TAGGER)
        cues = learn_cues(Extractor(vocabulary).read([each for each in offers if each.attributes or each.condition]))
        return Extractor(vocabulary, tagger, cues), cues

    def _make_encoder(self, readings: Sequence[Reading], lessons: Sequence[Read], path: Path) -> bool:
        """Returns whether it was trained. Without torch, the shipped one is kept."""
        if not all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript"))):
            shutil.copyfile(Model.load().encoder, path)
            return False
        from offermatch.services.training.neural import fit_encoder

        same = [(read[a].text, read[b].text) for lesson, read in lessons for a, b in lesson.same_pairs()]
        fit_encoder([reading.text for reading in readings], same, path, self.progress)
        return True
