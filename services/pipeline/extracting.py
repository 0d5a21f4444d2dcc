"""Extraction on its own: what `offermatch extract` prints."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.batches import batched
from offermatch.services.domain.offers import Update, embeddings_of
from offermatch.services.domain.packing import pack
from offermatch.services.feeds.feed import Feed
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.pictures.optional import allow_files, viewer_for
from offermatch.services.runtime.settings import Settings


class Extracted(Struct):
    shop: str
    offer_id: str
    attributes: dict[str, str]
    spans: list[dict[str, str]]
    category: str | None
    warnings: list[str]


def extract_offers(settings: Settings, updates: Iterable[Update], feeds: Sequence[Feed] = ()) -> Iterator[Extracted]:
    """Deletions have nothing to read, and are passed over."""
    model, vocabulary = Model.load(settings.model), Vocabulary(settings.vocabulary)
    extractor, classify = model.extractor(vocabulary), model.classifier(vocabulary)
    allow_files(see := viewer_for(settings, model), feeds)
    listed = ((update.offer, update.warnings) for update in updates if update.offer)
    for batch in batched(listed, settings.batch_size, lambda each: len(pack(each[0]))):
        offers = [offer for offer, _ in batch]
        tagged = extractor.tagger.tag(offers)
        extractions = list(map(extractor.read_tagged, offers, tagged))
        extractions = see(offers, extractions) if see else extractions
        embeddings = embeddings_of(extractions) if any(each.embedding for each in extractions) else None
        extractions = classify(offers, extractions, embeddings) if classify else extractions
        for (offer, warnings), spans, extraction in zip(batch, tagged, extractions, strict=True):
            found = [span._asdict() for span in spans]
            category = (extraction.category or None) if classify else offer.category
            yield Extracted(
                offer.shop, offer.offer_id, extraction.shown(), found, category, [*warnings, *extraction.warnings]
            )
