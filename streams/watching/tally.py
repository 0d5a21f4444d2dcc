"""What a settled batch adds to the metrics."""

import time
from collections import Counter
from contextlib import suppress

import msgspec

from offermatch.services.bisecting import Batch
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, Update, split_key
from offermatch.streams.metrics import Metrics
from offermatch.streams.watching.shops import Shops

LONGEST_NAME = 256  # no valid shop has a longer one


class _Signed(msgspec.Struct):
    shop: str


class Tally:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self.shops = metrics, Shops(metrics)

    def __call__(self, batch: Batch) -> None:
        now, metrics = time.time(), self._metrics
        decisions = [each for part in batch.settled for each in part.decisions]
        refusals = [each for part in batch.settled for each in part.refusals]
        metrics.messages.add(batch.outcomes)
        metrics.delay.observe([max(0.0, now - each.sent_at) for each in batch.messages if each.sent_at])
        metrics.dead_letters.add(Counter(each.letter.cause for each in refusals))
        metrics.prices.add(Counter(each.price_status for each in decisions))
        metrics.scores.observe([each.candidates[0].probability for each in decisions if each.candidates])
        self.shops.note(now, *_by_shop(batch, refusals), decisions)


def _by_shop(batch: Batch, refusals: list[Refusal]) -> tuple[dict[str, int], Counter[tuple[str, str]]]:
    """How many valid messages each has sent; and how many were refused, by shop and end."""
    checked, refused = [each for part in batch.settled for each in part.batch], Counter[tuple[str, str]]()
    if causes := {each.letter.origin: str(each.letter.cause) for each in refusals}:
        for message, _ in checked:
            if (cause := causes.get(message.origin)) and not message.verdict and (shop := _sender(message)):
                refused[shop[:LONGEST_NAME], cause if cause == "blocked" else "dead_letter"] += 1
        checked = [each for each in checked if each[0].origin not in causes]
    prefixes = Counter(each.key.partition("/")[0] for _, each in checked if isinstance(each, Update) and not each.again)
    return {split_key(prefix)[0]: count for prefix, count in prefixes.items()}, refused


def _sender(message: Message) -> str | None:
    """By its topic, else by what it says, else by its key."""
    if message.shop:
        return message.shop
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.decode(message.value or b"", type=_Signed).shop
    key = (message.key or b"").decode(errors="replace")
    return split_key(key)[0] if "/" in key else None
