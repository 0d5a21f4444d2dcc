"""Picks a side of each port. A server's client is imported only if it is used."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import respelled
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.deciding.judge import Judge
from offermatch.services.domain.changes import Head
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.domain.ports import Network, VectorIndex
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.encoding.encoder import encode
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.matcher import Matcher
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.pricing.currencies import Rates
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
            open_network(settings.triton, model),
            Scorer(model.trees()),
            WordWeights(model.word_prior()),
            Judge(policy, rules, Contrast(vocabulary), PriceChecker(Rates.load(settings.rates))),
        )

    def profiles(self, offers: Sequence[Offer]) -> list[Profile]:
        return encode(self.network, offers, self.extractor.read(offers))


def open_network(triton: str | None, model: Model) -> Network:
    if triton:
        from offermatch.services.encoding.triton_network import TritonNetwork

        return TritonNetwork(triton, model.fingerprint)
    from offermatch.services.encoding.onnx_network import OnnxNetwork

    return OnnxNetwork(model.encoder)


def _open_index(milvus: str | None, collection: str, location: str, head: Head) -> VectorIndex:
    if milvus:
        from offermatch.services.candidates.milvus_index import MilvusIndex

        return MilvusIndex(milvus, collection, DIMENSIONS)
    from offermatch.services.candidates.faiss_index import FaissIndex

    return FaissIndex(DIMENSIONS, head, None if "://" in location else Path(f"{location}.index"))


@contextmanager
def open_matcher(settings: Settings, location: str) -> Iterator[Matcher]:
    """A matcher that owns the catalog at this path or URL until the block ends."""
    from offermatch.services.catalog.databases import connect
    from offermatch.services.catalog.sql import SqlCatalog

    expert = Expert.load(settings)
    fingerprint = expert.model.fingerprint
    with closing(SqlCatalog(connect(location), fingerprint)) as catalog:
        collection = f"offermatch_{catalog.catalog_id}_{fingerprint}"
        with closing(_open_index(settings.milvus, collection, location, catalog.head())) as index:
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
