"""Extraction on its own: what `offermatch extract` prints."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Update
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings


class Extracted(Struct):
    shop: str
    offer_id: str
    attributes: dict[str, str]
    spans: list[dict[str, str]]
    category: str | None
    warnings: list[str]


def extract_offers(settings: Settings, updates: Iterable[Update]) -> Iterator[Extracted]:
    """Deletions have nothing to read, and are passed over."""
    extractor = Model.load(settings.model).extractor(Vocabulary(settings.vocabulary))
    offers = ((update.offer, update.warnings) for update in updates if update.offer)
    while listed := list(islice(offers, settings.batch_size)):
        for (offer, warnings), spans in zip(listed, extractor.tagger.tag([offer for offer, _ in listed]), strict=True):
            reading = extractor.read_tagged(offer, spans)
            found = [span._asdict() for span in spans]
            yield Extracted(
                offer.shop, offer.offer_id, reading.shown(), found, offer.category, [*warnings, *reading.warnings]
            )
