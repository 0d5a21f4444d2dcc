"""How much waits for people, and what their answers to the sample say of the automatic matches."""

import math
import re
import time
from typing import NamedTuple

from offermatch.services.catalog.questions import queue_in
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Kind
from offermatch.services.evaluation.intervals import Estimate

MEASURED = 1_000  # the latest answers, so that the figure follows the catalog
_Z = 1.959964  # 95%
_AUDITED: tuple[Kind, ...] = ("stray", "twin", "sample", "check")


class Progress(NamedTuple):
    waiting: dict[Kind, int]  # pairs, duplicates included
    oldest_seconds: float | None
    sampled: int  # answered
    precision: Estimate | None

    @property
    def right(self) -> int:
        """Of the sampled matches."""
        return round(self.precision.value * self.sampled) if self.precision else 0

    @property
    def size(self) -> int:
        return sum(self.waiting.values())


def progress(catalog: Catalog) -> Progress:
    """It only reads, and counts open reviews whether or not a desk has taken them in."""
    with queue_in(catalog) as queue:
        reviews, first_id = queue.open_reviews()
        kinds: dict[Kind, tuple[int, float | None]] = {"review": (reviews, _opened_at(first_id))}
        kinds |= {kind: queue.open_findings(kind) for kind in _AUDITED}
        answers = queue.sampled_answers(MEASURED)
    first = min((since for _, since in kinds.values() if since is not None), default=None)
    return Progress(
        {kind: count for kind, (count, _) in kinds.items()},
        None if first is None else max(time.time() - first, 0.0),
        len(answers),
        share(sum(answers), len(answers)) if answers else None,
    )


def share(hits: int, count: int) -> Estimate:
    """With Wilson's interval: a bootstrap would claim certainty from a sample with no wrong match."""
    middle = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return Estimate(*(round(each, 4) + 0.0 for each in (hits / count, middle - reach, middle + reach)))


def _opened_at(review_id: str | None) -> float | None:
    """An id starts with its time in milliseconds, unless it came with an import."""
    stamp = re.match(r"r_([0-9a-f]{11})", review_id or "")
    return int(stamp[1], 16) / 1000 if stamp else None
