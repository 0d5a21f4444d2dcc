"""Extraction on its own: what `offermatch extract` prints."""

import time
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct

from offermatch.schemas.events import DeadLetter
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.validation import validate
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings


class Extracted(Struct):
    shop: str
    offer_id: str
    attributes: dict[str, str]
    spans: list[dict[str, str]]
    category: str | None
    warnings: list[str]


def extract_offers(
    settings: Settings, messages: Iterator[Message], refused: Callable[[DeadLetter], None]
) -> Iterator[Extracted]:
    """Deletions have nothing to read, and are passed over."""
    extractor = Model.load(settings.model).extractor(Vocabulary(settings.vocabulary))
    now = time.time()
    while batch := list(islice(messages, settings.batch_size)):
        listed = []
        for checked in (validate(message, now) for message in batch):
            if isinstance(checked, Refusal):
                refused(checked.letter)
            elif checked.offer:
                listed.append((checked.offer, checked.warnings))
        for (offer, warnings), spans in zip(listed, extractor.tagger.tag([offer for offer, _ in listed]), strict=True):
            reading = extractor.read_tagged(offer, spans)
            found = [span._asdict() for span in spans]
            yield Extracted(
                offer.shop, offer.offer_id, reading.shown(), found, offer.category, [*warnings, *reading.warnings]
            )
