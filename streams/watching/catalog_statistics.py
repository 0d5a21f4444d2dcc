"""The catalog's own figures. One worker of a team reports them, so that a sum counts each once."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, get_args

from msgspec import to_builtins

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.gaps import gaps_by_cause
from offermatch.services.catalog.statistics import Backlog, backlog, largest_shops, standing
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.positions import GapCause
from offermatch.services.model_review.trust import reports
from offermatch.services.review.progress import progress
from offermatch.streams.metrics import Metrics
from offermatch.streams.watching.language_models import show_language_models
from offermatch.streams.watching.shops import LARGEST, Shops

Answer = TypeVar("Answer")

LONGEST_REST = 300


@dataclass
class Paced(Generic[Answer]):
    """Gives the last answer until the database has had its rest."""

    ask: Callable[[], Answer]
    rest: float  # times as long as the query took
    _due: float = 0

    def __call__(self) -> Answer:
        if (started := time.monotonic()) >= self._due:
            self._answer = self.ask()
            if self._answer:
                self._due = started + min(LONGEST_REST, self.rest * (time.monotonic() - started))
        return self._answer


class OutboxAge:
    """Events have no time in common, so this remembers when it first saw each sequence."""

    def __init__(self) -> None:
        self._seen: deque[tuple[int, float]] = deque()

    def __call__(self, waiting: Backlog, now: float) -> float:
        seen = self._seen
        if waiting.oldest_unsent is None or (seen and seen[-1][0] > waiting.sequence):  # or a restored backup
            seen.clear()
        if waiting.oldest_unsent is None:
            return 0
        if not seen or seen[-1][0] < waiting.sequence:
            seen.append((waiting.sequence, now))
        while seen[0][0] < waiting.oldest_unsent:
            seen.popleft()
        return now - seen[0][1]


class CatalogStatistics:
    def __init__(self, database: Database, catalog: Catalog, metrics: Metrics, shops: Shops) -> None:
        self._database, self._metrics, self._shops = database, metrics, shops
        self._largest = Paced(lambda: largest_shops(database, LARGEST), rest=1_000)
        self._progress = Paced(lambda: progress(catalog), rest=100)
        self._language_models = Paced(lambda: reports(catalog), rest=100)
        self._outbox_age = OutboxAge()

    def name_shops(self) -> None:
        """Every worker does, since each hears from them."""
        self._shops.largest = self._largest()

    def take(self) -> bool:
        metrics, waiting, review = self._metrics, backlog(self._database), self._progress()
        metrics.outbox.set(waiting.unsent)
        metrics.outbox_age.set(self._outbox_age(waiting, time.monotonic()))
        metrics.tail.set(waiting.tail)
        metrics.restored.set(standing(self._database).awaits_republishing)
        metrics.queue.set_each(review.waiting)
        metrics.queue_age.set(review.oldest_seconds or 0)
        metrics.sampled.set(review.sampled)
        metrics.precision.set_each(to_builtins(review.precision) or {})
        metrics.shop_share.set_each(self._largest())
        show_language_models(metrics, self._language_models())
        gaps = dict.fromkeys(get_args(GapCause), (0, 0.0)) | gaps_by_cause(self._database)
        metrics.lost.set_each({cause: size for cause, (size, _) in gaps.items()})
        metrics.last_loss.set_each({cause: noticed_at for cause, (_, noticed_at) in gaps.items()})
        return False

    def withdraw(self) -> None:
        self._outbox_age = OutboxAge()
        for gauge in self._metrics.of_the_catalog:
            gauge.forget()
