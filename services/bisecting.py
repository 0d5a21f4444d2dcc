"""A batch that fails is halved until one message is left, so that no message can stop its partition.

That message is blamed only if it fails twice alone, and sound offers go through in between.
A batch that reads too much from the catalog is halved in the same way, until its parts fit.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

import orjson
from msgspec.structs import replace

from offermatch.schemas.events import Decision, Origin
from offermatch.services.catalog.dry_run import dry_run
from offermatch.services.catalog.fence import Fenced
from offermatch.services.domain.changes import Changes, Refusal
from offermatch.services.domain.errors import Rejected, Unavailable
from offermatch.services.domain.offers import Message
from offermatch.services.domain.read_limit import limited_reading
from offermatch.services.ingest.change_detection import Checked
from offermatch.services.matcher import Matcher, Prepared

NO_FAULT_OF_THE_DATA = (Unavailable, Rejected, Fenced, OSError, MemoryError)

log = logging.getLogger("offermatch.bisecting")


@dataclass
class Part:
    messages: Sequence[Message]
    prepared: Prepared | None = None
    suspected: bool = False


class Settled(NamedTuple):
    """All that is kept of a committed part, so that the offers which it read are freed before the next."""

    batch: Sequence[tuple[Message, Checked]]
    decisions: Sequence[Decision]
    refusals: Sequence[Refusal]


@dataclass
class Batch:
    messages: Sequence[Message]
    parts: list[Part]  # those not yet committed, in order
    settled: list[Settled] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)


@dataclass
class Bisector:
    """`Matcher`'s two calls. After an error, `settle` may be given the same batch again, and carries on."""

    matcher: Matcher
    annotate: Callable[[Prepared], None] = lambda _: None  # may reword dead letters; halves come to it again

    def prepare(self, messages: Sequence[Message]) -> Batch:
        try:
            with limited_reading(len(messages)):
                prepared = self.matcher.prepare(messages)
        except NO_FAULT_OF_THE_DATA:
            raise
        except Exception:
            prepared = None  # `settle` meets the failure again, when it is this batch's turn to commit
        return Batch(messages, [Part(messages, prepared)])

    def settle(self, batch: Batch) -> Counter[str]:
        while batch.parts:
            part = batch.parts[0]
            try:
                with limited_reading(len(part.messages)):
                    part.prepared = part.prepared or self.matcher.prepare(part.messages)
                    self.annotate(part.prepared)
                    batch.outcomes += self.matcher.settle(part.prepared)
                changes = part.prepared.committed or Changes()
                batch.settled.append(Settled(part.prepared.batch, changes.decisions, changes.refusals))
                del batch.parts[0]
            except NO_FAULT_OF_THE_DATA:
                raise
            except Exception as error:
                batch.parts[:1] = self._narrow(part, error)
        return batch.outcomes

    def _narrow(self, part: Part, error: Exception) -> list[Part]:
        if half := len(part.messages) // 2:
            return [Part(part.messages[:half]), Part(part.messages[half:])]
        [message] = part.messages
        if message.failure:
            raise error
        # Raises if the fault is the matcher's or the catalog's.
        with dry_run():
            self.matcher.settle(self.matcher.prepare(_sound_messages(message.verdict)))
        if not part.suspected:
            return [Part([message], suspected=True)]
        failure = f"the matcher failed on it: {error!a}"
        log.warning("%s becomes a dead letter: %.500s", message.origin, failure)
        return [Part([replace(message, failure=failure)])]


def _sound_messages(with_verdict: bool) -> list[Message]:
    """They take each way through the matcher: a new product, a match, a new price, a new title and a deletion."""
    left, right = ({"shop": shop, "offer_id": uuid4().hex} for shop in ("left", "right"))
    kettle = {"title": "Sample SK-1700 steel kettle 1.7 l", "price": 30, "currency": "EUR"}
    offers = [left | kettle, right | kettle, left | kettle | {"price": 29}, right | {"title": "Sample toaster"}]
    verdict = {"left": left, "right": right, "same": True, "reviewer": "sample"}
    contents: list[object] = [*offers, *[verdict] * with_verdict, right | {"deleted": True}]
    return [Message(orjson.dumps(each), Origin(), verdict=each is verdict) for each in contents]
