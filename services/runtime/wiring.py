"""Settings in, a wired matcher out."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Self

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import respelled
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.deciding.judge import Judge
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.domain.ports import Network
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import encode
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.matcher import Matcher
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.pricing.currencies import Rates
from offermatch.services.runtime.connections import open_index, open_network
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.words import WordWeights

RECALLED_TITLES = 50_000  # for word weights, on opening a catalog


@dataclass(frozen=True)
class Expert:
    """All that reads, scores and judges offers. It needs no catalog."""

    model: Model
    extractor: Extractor
    network: Network
    scorer: Scorer
    weights: WordWeights
    judge: Judge

    @classmethod
    def load(cls, settings: Settings) -> Self:
        model = Model.load(settings.model)
        vocabulary = Vocabulary(settings.vocabulary)
        by_category = {category: respelled(each, vocabulary) for category, each in settings.category_rules.items()}
        rules = model.manifest.rules.overridden(respelled(settings.rules, vocabulary), by_category)
        policies = model.manifest.policies
        policy = policies.careful if settings.policy == "careful" else policies.best_guess
        return cls(
            model,
            model.extractor(vocabulary),
            open_network(settings, model.encoder, model.fingerprint),
            Scorer(model.trees()),
            WordWeights(model.word_prior()),
            Judge(policy, rules, Contrast(vocabulary), PriceChecker(Rates.load(settings.rates))),
        )

    def profiles(self, offers: Sequence[Offer]) -> list[Profile]:
        return encode(self.network, offers, self.extractor.read(offers))


@contextmanager
def open_matcher(settings: Settings, location: str) -> Iterator[Matcher]:
    """A matcher that owns the catalog at this path or URL until the block ends."""
    from offermatch.services.catalog.databases import connect
    from offermatch.services.catalog.sql import SqlCatalog

    expert = Expert.load(settings)
    fingerprint = expert.model.fingerprint
    with closing(SqlCatalog(connect(location), fingerprint)) as catalog:
        collection = f"offermatch_{catalog.catalog_id}_{fingerprint}"
        with closing(open_index(settings, collection, DIMENSIONS, location, catalog.head())) as index:
            yield Matcher(
                catalog=catalog,
                index=index,
                extractor=expert.extractor,
                network=expert.network,
                scorer=expert.scorer,
                weights=expert.weights.including(catalog.latest_readings(RECALLED_TITLES)),
                judge=expert.judge,
                model_name=expert.model.name,
                step=Stopwatch(),
            )
