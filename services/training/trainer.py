"""From datasets to a model folder."""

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
from offermatch.services.domain.statistics import WORD_BUCKETS
from offermatch.services.feeds.feed import Feed
from offermatch.services.runtime import model as files
from offermatch.services.runtime.model import Manifest, Model, save_scorer, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.statistics import word_buckets
from offermatch.services.training.card import Card
from offermatch.services.training.categories import add_classifier
from offermatch.services.training.datasets import Dataset, described
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.folders import draft_of
from offermatch.services.training.pictures import PictureTeacher, inherit_pictures
from offermatch.services.training.reading import Progress, Read, make_encoder, make_extractor, make_sentence_encoder
from offermatch.services.training.recipe import Recipe, has_torch
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.synthetic import made_up_dataset, sharing_a_gtin
from offermatch.services.training.trees import fit_trees
from offermatch.services.training.tuning import Tuner
from offermatch.services.training.unlabelled import corrected, identified_pairs
from offermatch.services.training.variations import variations_of

FEWEST_OFFERS = 20
PLENTY_OF_MATCHES = 300
MOST_GENERAL_OFFERS = 20_000
MADE_UP_FROM = 1_500  # offers of each dataset
PRIOR_FROM_TITLES = 5  # a rarer word stays out of the prior


@dataclass
class Trainer:
    settings: Settings
    progress: Progress
    recipe: Recipe
    feeds: Sequence[Feed] = ()  # where the offers come from, for their local pictures

    def train(self, datasets: Sequence[Dataset], out: Path) -> Card:
        if self.recipe.general:  # one large catalog would cost much time, and be weighed down anyway
            datasets = [dataset.sampled(MOST_GENERAL_OFFERS) for dataset in datasets]
        if sum(len(dataset.offers) for dataset in datasets) < FEWEST_OFFERS:
            raise OffermatchError("There are too few offers to learn from", f"Give at least {FEWEST_OFFERS}.")
        if len({same for dataset in datasets for *_, same in dataset.pairs}) == 1 and not (
            self.recipe.base or any(dataset.labels for dataset in datasets)
        ):
            raise OffermatchError("The pairs hold only one answer", "Give some that match and some that do not.")
        base = Model.load(self.recipe.base) if self.recipe.base else None
        with draft_of(out) as folder:
            return self._train(datasets, base, folder)

    def _train(self, datasets: Sequence[Dataset], base: Model | None, folder: Path) -> Card:
        card = Card(self.recipe.precision, described(datasets))
        if base:
            card.sources.append(f"the model {base.name}, which it continues")
        elif not has_torch():
            card.notes.append(
                "The torch extra is not installed, so the encoder and the pair network are the shipped ones."
            )
        manifest, extractor = self._inherit(base, folder) if base else self._learn_attributes(datasets, folder)
        labelled = any(dataset.labels or dataset.pairs for dataset in datasets)
        self.progress("reading offers")
        catalogs = [self._with_made_up_pairs(dataset, extractor) for dataset in datasets]
        parts = [each for catalog in catalogs for each in catalog]
        if self.settings.images:
            card.notes.append(PictureTeacher(self.settings, self.feeds, self.progress).teach(parts, base, folder))
        loaded = self._draft(manifest, parts, base, folder)
        matrices = list(self._matrices(catalogs, loaded, labelled))
        pairs = sum(len(matrix.answers) for matrix in matrices)
        self._score_tokens(matrices, loaded, folder, learns=labelled and not base and has_torch())
        self.progress(f"fitting trees to {pairs:,} pairs")
        if labelled:
            fitted = fit_trees(matrices, manifest.evidence, base.trees() if base else None, self.recipe.general)
            trees, remark = fitted.whole, f"leaving out {fitted.weak_positives:,} unsupported matches"
            real = [at for at, matrix in enumerate(matrices) if not matrix.dataset.made_up]
            scores = [fitted.held_out[at] for at in real]
            tuner = Tuner(loaded.judge, manifest, [matrices[at] for at in real], scores, card, self.progress)
            tuner.tune(self.recipe, folder)
        else:
            trees, remark = corrected(loaded.model.trees(), matrices), "all unlabelled, so no precision is assured"
        card.notes.insert(0, f"Fitted {trees.booster.num_trees()} trees to {pairs:,} pairs, {remark}.")
        self.progress("learning categories")
        card.notes += add_classifier(catalogs, self.recipe, base, Vocabulary(self.settings.vocabulary), folder)
        card.policies = manifest.policies
        save_scorer(folder, trees, loaded.statistics.prior)
        seal(folder, manifest)
        (folder / files.CARD).write_text(card.markdown(), "utf-8")
        return card

    def _matrices(
        self, catalogs: Sequence[Sequence[Read]], loaded: LoadedModel, labelled: bool
    ) -> Iterator[FeatureMatrix]:
        for number, catalog in enumerate(catalogs):
            self.progress(f"comparing pairs, set {number + 1} of {len(catalogs)}")
            fold = number % FOLDS if self.recipe.general and len(catalogs) >= FOLDS else None
            rules = None
            for dataset, read in catalog:
                profiles = loaded.encode(dataset.offers, read)
                if not (labelled or dataset.made_up):
                    dataset.pairs = identified_pairs(profiles)
                if not rules:  # what this catalog calls one product
                    (learner := RuleLearner(loaded.judge.contrast)).see_matches(dataset, profiles)
                    rules = learner.rules(loaded.judge.rules) if labelled else loaded.judge.rules
                if dataset.labels or dataset.pairs:
                    joins = np.array([rules.joins_colours(each.category) for each in dataset.offers])
                    surrounded = labelled and not (dataset.made_up or self.recipe.general)
                    yield FeatureMatrix.of(dataset, profiles, loaded.statistics, joins, fold, surrounded)

    def _score_tokens(self, matrices: Sequence[FeatureMatrix], loaded: LoadedModel, folder: Path, learns: bool) -> None:
        if learns:
            from offermatch.services.training.network_fitting import fit_network

            fit_network(matrices, None if self.recipe.general else folder / files.PAIR_WEIGHTS, folder, self.progress)
        elif loaded.pair_network:
            for matrix in matrices:
                matrix.score_tokens(loaded.pair_network)

    def _inherit(self, base: Model, folder: Path) -> tuple[Manifest, Extractor]:
        sentences = (files.SENTENCES, files.tokenizer_of(files.SENTENCES)) if files.SENTENCES in base.networks else ()
        for name in (files.TAGGER, files.ENCODER, *sentences):
            shutil.copyfile(base.folder / name, folder / name)
        inherit_pictures(base, folder)
        return msgspec.structs.replace(base.manifest, blend=None), base.extractor(Vocabulary(self.settings.vocabulary))

    def _learn_attributes(self, datasets: Sequence[Dataset], folder: Path) -> tuple[Manifest, Extractor]:
        self.progress("learning attributes")
        vocabulary, offers = (
            Vocabulary(self.settings.vocabulary),
            [each for dataset in datasets for each in dataset.offers],
        )
        extractor, cues = make_extractor(offers, vocabulary, self.recipe.general, folder)
        rules, shipped = Rules(default_rules(vocabulary.measures)), Model.load().manifest
        return msgspec.structs.replace(shipped, rules=rules, cues=cues), extractor

    def _with_made_up_pairs(self, dataset: Dataset, extractor: Extractor) -> list[Read]:
        """They cover what few labels cannot, but blur what many can."""
        read = extractor.read(dataset.offers)
        if dataset.clean:
            return [(dataset, read), (varied := variations_of(dataset), extractor.read(varied.offers))]
        if len(dataset.same_pairs()) >= PLENTY_OF_MATCHES:
            return [(dataset, read)]
        if not (dataset.labels or dataset.pairs):
            dataset = replace(dataset, pairs=sharing_a_gtin(read))
        contrast = Contrast(Vocabulary(self.settings.vocabulary))
        made_up = made_up_dataset(dataset.offers, read, MADE_UP_FROM, extractor, contrast)
        return [(dataset, read), (made_up, extractor.read(made_up.offers))]

    def _draft(self, manifest: Manifest, datasets: Sequence[Read], base: Model | None, folder: Path) -> LoadedModel:
        """What reads, encodes and judges during training. It scores as the base model does, or the shipped one."""
        untuned = None
        if base:
            prior = base.word_prior()
        else:
            extractions = [extraction for dataset, read in datasets if not dataset.made_up for extraction in read]
            counts = np.bincount(word_buckets(extractions), minlength=WORD_BUCKETS)
            prior = (counts * (counts >= PRIOR_FROM_TITLES) / len(extractions)).astype(np.float32)
            untuned = make_encoder(datasets, self.recipe, folder, self.progress)
        if self.recipe.encoder:
            manifest.sentence_dimensions = make_sentence_encoder(datasets, self.recipe.encoder, folder, self.progress)
        known = base or Model.load()
        for name in {files.PAIRS, files.PAIR_WEIGHTS} & known.manifest.checksums.keys():
            shutil.copyfile(known.folder / name, folder / name)
        save_scorer(folder, known.trees(), prior)
        seal(folder, manifest)
        loaded = LoadedModel.load(self.settings.model_copy(update={"model": folder, "triton": None}))
        # The tuned encoder remembers its partners, and would teach the trees that any candidate is likely one.
        return replace(loaded, encode=replace(loaded.encode, ngrams=untuned)) if untuned else loaded
