"""A catalog opened for an audit, and gone through a part at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.statistics import CatalogStatistics
from offermatch.services.domain.batches import batched
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.review.picture_search import PictureSearch, picture_searches
from offermatch.services.review.surveying import Score, Survey
from offermatch.services.runtime.settings import Settings
from offermatch.services.similarity.opening import visit

OFFERS_AT_ONCE = 2_048  # or one product's, if it has more
SAMPLED = 50_000  # of the latest offers, to tell what kinds of pictures there are


@dataclass
class Auditor:
    catalog: GuestCatalog
    index: VectorIndex
    picture_searches: Sequence[PictureSearch]
    score: Score
    judge: Judge

    def surveys(self) -> Iterator[tuple[Survey, list[str]]]:
        """Each with the products that it is of."""
        for product_ids in self._parts():
            survey = Survey(self.catalog, self.index, self.picture_searches, self.score)
            yield survey, survey.take(product_ids)

    def _parts(self) -> Iterator[list[str]]:
        part, offers = list[str](), 0
        for product_ids in batched(self.catalog.product_ids(), OFFERS_AT_ONCE):
            for product_id, product in sorted(self.catalog.products(product_ids).items()):
                if offers + product.offer_count > OFFERS_AT_ONCE:
                    yield part
                    part, offers = [], 0
                if product.offer_count and not product.unmatched:
                    part.append(product_id)
                    offers += product.offer_count
        yield part


@contextmanager
def auditing(settings: Settings, location: str) -> Iterator[Auditor]:
    with visit(settings, location) as visited:
        catalog, index, loaded = visited.catalog, visited.index, visited.loaded
        latest = catalog.latest_extractions(SAMPLED)
        score = partial(loaded.scorer.score, statistics=CatalogStatistics(catalog, loaded.statistics).current())
        with picture_searches(catalog, settings, location, latest) as searches:
            yield Auditor(catalog, index, searches, score, loaded.judge)
