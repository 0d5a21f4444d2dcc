"""Figures by shop. Anybody can invent a shop, so both what is kept and what is shown have a limit."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import get_args

from offermatch.schemas.events import Decision, Outcome
from offermatch.streams.metrics import Metrics

KEPT = 10_000  # those heard from most lately, and the largest
LARGEST = 30
NOISIEST = 10  # by dead letters
_SHOWN_ENDS = (*get_args(Outcome), "dead_letter", "blocked")


@dataclass(slots=True)
class _Shop:
    last_heard: float | None = None
    messages: int = 0
    outliers: int = 0
    ends: Counter[str] = field(default_factory=Counter)


class Shops:
    def __init__(self, metrics: Metrics) -> None:
        self.largest: Collection[str] = ()
        self._kept: OrderedDict[str, _Shop] = OrderedDict()
        self._lock = Lock()
        metrics.last_heard.read = lambda: {(name,): at for name, shop in self._shown() if (at := shop.last_heard)}
        metrics.shop_messages.read = lambda: {(name,): shop.messages for name, shop in self._shown()}
        metrics.shop_outliers.read = lambda: {(name,): shop.outliers for name, shop in self._shown()}
        metrics.shop_outcomes.read = lambda: {
            (name, end): shop.ends[end] for name, shop in self._shown() for end in _SHOWN_ENDS
        }

    def note(
        self,
        now: float,
        valid: Mapping[str, int],
        refused: Mapping[tuple[str, str], int],
        decisions: Sequence[Decision],
    ) -> None:
        decided = Counter((each.shop, each.outcome, each.price_status) for each in decisions)
        with self._lock:
            for name, count in valid.items():
                shop = self._shop(name)
                shop.last_heard, shop.messages = now, shop.messages + count
            for (name, end), count in refused.items():
                shop = self._shop(name)
                shop.messages += count
                shop.ends[end] += count
            for (name, outcome, price), count in decided.items():
                shop = self._shop(name)
                shop.ends[outcome] += count
                shop.outliers += count * (price == "outlier")
            while len(self._kept) > KEPT:
                name, shop = self._kept.popitem(last=False)
                if name in self.largest:
                    self._kept[name] = shop

    def _shop(self, name: str) -> _Shop:
        self._kept[name] = shop = self._kept.pop(name, None) or _Shop()
        return shop

    def _shown(self) -> list[tuple[str, _Shop]]:
        with self._lock:
            letters = [(count, name) for name, shop in self._kept.items() if (count := shop.ends.get("dead_letter"))]
            names = {*self.largest, *(name for _, name in heapq.nlargest(NOISIEST, letters))}
            return [(name, self._kept[name]) for name in names if name in self._kept]
