"""Settings in, a wired matcher out."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import Rules, respelled
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.domain.ports import Network
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import Encoder, Transformer
from offermatch.services.encoding.wordpieces import Wordpieces
from offermatch.services.matcher import Matcher
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.pricing.currencies import Rates
from offermatch.services.runtime.connections import collection_name, open_index, open_network
from offermatch.services.runtime.model import CROSS_ENCODER, ENCODER, PAIRS, SENTENCES, Model, tokenizer_of
from offermatch.services.runtime.pictures.optional import viewer_for
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.warming import warm_clustering, warm_scorer
from offermatch.services.scoring.close_calls import SecondOpinion
from offermatch.services.scoring.pair_model import StackedModel
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.statistics import Statistics


@dataclass(frozen=True)
class LoadedModel:
    """All that reads, scores and judges offers. It needs no catalog."""

    model: Model
    extractor: Extractor
    encode: Encoder
    scorer: Scorer
    statistics: Statistics  # of an empty catalog
    judge: Judge
    pair_network: Network | None

    @classmethod
    def load(cls, settings: Settings) -> Self:
        model = Model.load(settings.model)
        vocabulary = Vocabulary(settings.vocabulary)
        rules = _rules(settings, model, vocabulary)
        manifest = model.manifest
        policy = manifest.policies.careful if settings.policy == "careful" else manifest.policies.best_guess
        networks = {name: open_network(settings, each.path, each.fingerprint) for name, each in model.networks.items()}
        pair_model = StackedModel(model.trees(), networks.get(PAIRS), rules.joins_colours)
        return cls(
            model,
            model.extractor(vocabulary),
            Encoder(
                networks[ENCODER],
                _sentence_encoder(model, networks.get(SENTENCES)),
                classify=model.classifier(vocabulary),
                pictures=viewer_for(settings, model),
            ),
            Scorer(
                pair_model,
                manifest.evidence,
                _second_opinion(model, networks.get(CROSS_ENCODER)),
                pair_model.blame if PAIRS in networks else None,
            ),
            Statistics(model.word_prior()),
            Judge(
                policy,
                rules,
                Contrast(vocabulary),
                PriceChecker(Rates.load(settings.rates)),
                manifest.links,
                model.name,
            ),
            networks.get(PAIRS),
        )

    def profiles(self, offers: Sequence[Offer]) -> list[Profile]:
        return self.encode(offers, self.extractor.read(offers))


def load_pair_model(settings: Settings, model: Model, vocabulary: Vocabulary) -> StackedModel:
    """Alone, for a process that only scores."""
    pairs = model.networks.get(PAIRS)
    network = open_network(settings, pairs.path, pairs.fingerprint) if pairs else None
    return StackedModel(model.trees(), network, _rules(settings, model, vocabulary).joins_colours)


def _rules(settings: Settings, model: Model, vocabulary: Vocabulary) -> Rules:
    by_category = {category: respelled(each, vocabulary) for category, each in settings.category_rules.items()}
    return model.manifest.rules.overridden(respelled(settings.rules, vocabulary), by_category)


def warm_up(matcher: Matcher) -> None:
    with suppress(Unavailable):  # the first batch waits for Triton, and says so
        warm_scorer(matcher.extractor, matcher.scorer, matcher.statistics.empty)
    warm_clustering(matcher.judge.links)


def _sentence_encoder(model: Model, network: Network | None) -> Transformer[str] | None:
    if not network:
        return None
    pieces = Wordpieces(model.folder / tokenizer_of(SENTENCES))
    return Transformer(network, pieces.of_texts, model.manifest.sentence_dimensions)


def _second_opinion(model: Model, network: Network | None) -> SecondOpinion | None:
    if not (network and model.manifest.blend):
        return None
    pieces = Wordpieces(model.folder / tokenizer_of(CROSS_ENCODER))
    return SecondOpinion(Transformer(network, pieces.of_pairs, 1), model.manifest.blend)


@contextmanager
def open_matcher(
    settings: Settings, location: str, team: str | None = None, loaded: LoadedModel | None = None, adopt: bool = True
) -> Iterator[Matcher]:
    """A matcher that owns the catalog at this path or URL until the block ends, or shares it with its `team`.

    With no model given it has the catalog's. One that is given becomes the catalog's, if it may `adopt` it.
    """
    from offermatch.services.catalog.databases import GUEST, connect
    from offermatch.services.catalog.sql import SqlCatalog
    from offermatch.services.runtime.own_model import adopt_model, with_own_model

    loaded = loaded or LoadedModel.load(with_own_model(settings, location))
    fingerprint = loaded.model.fingerprint
    viewer = loaded.encode.pictures
    team = f"{team}/{viewer.space}" if team and viewer and team != GUEST else team
    with closing(SqlCatalog(connect(location, team), fingerprint)) as catalog:
        collection = collection_name(catalog.catalog_id, fingerprint)
        index, late = open_index(settings, collection, loaded.encode.dimensions, location, catalog.head()), None
        if viewer:
            from offermatch.services.runtime.pictures.late_pictures import with_pictures

            index, late = with_pictures(index, loaded.encode, settings, catalog, location)
        with closing(index):
            if settings.price_history_days is not None and team != GUEST:
                catalog.keep_prices_for(settings.price_history_days)
            if settings.closed is not None and team != GUEST:
                catalog.set_closed(settings.closed)
            if adopt:
                adopt_model(catalog, settings, loaded.model)
            (statistics := CatalogStatistics(catalog, loaded.statistics)).seed()
            yield Matcher(
                catalog=catalog,
                index=index,
                extractor=loaded.extractor,
                encode=loaded.encode,
                scorer=loaded.scorer,
                statistics=statistics,
                judge=loaded.judge,
                step=Stopwatch(),
                late=late,
            )
