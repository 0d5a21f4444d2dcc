"""A blocked shop's messages become dead letters. An offer's latest is held for a replay, until it is outdated."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from offermatch.services.domain.changes import Held, Holds, Refusal
from offermatch.services.domain.offers import Message, Update, split_key
from offermatch.services.feeds.validation import refuse, validate


class Replayed(Message, gc=False):
    """It counts only while the catalog still holds this very letter."""

    held_at: float = 0.0


def is_older(time: float | None, than: float | None) -> bool:
    return time is not None and than is not None and time < than


@dataclass
class Holder:
    holds: Holds
    changed: dict[str, Held | None] = field(default_factory=dict)

    def is_outdated(self, message: Message, update: Update) -> bool:
        held = self._held(update.key)
        return isinstance(message, Replayed) and not (held and held.held_at == message.held_at)

    def refusal(self, message: Message, update: Update) -> Refusal | None:
        shop = split_key(update.key)[0]
        if shop not in self.holds.blocked:
            return None
        self._hold(message, update)
        return refuse(message, "blocked", f"the shop {shop} is blocked")

    def hold_failed(self, message: Message) -> None:
        # Validation may be the very step that it broke.
        with suppress(Exception):
            sound = replace(message, failure=None)
            if not (message.verdict or message.revisit) and isinstance(update := validate(sound, time.time()), Update):
                self._hold(sound, update)

    def release(self, message: Message, update: Update, stale: bool) -> None:
        """Once the letter is replayed, or a version has come that would have replaced it, a repeat included."""
        held = self._held(update.key)
        if held and (isinstance(message, Replayed) or not (stale or is_older(update.updated_at, held.updated_at))):
            self.changed[update.key] = None

    def _hold(self, message: Message, update: Update) -> None:
        held = self._held(update.key)
        last = held.updated_at if held else None
        if not (isinstance(message, Replayed) or is_older(update.updated_at, last)):
            updated_at = last if update.updated_at is None else update.updated_at
            sent_at = min(message.sent_at or math.inf, time.time())  # workers may lag, and a shop's clock run ahead
            self.changed[update.key] = Held(sent_at, updated_at, replace(message, source=None))

    def _held(self, key: str) -> Held | None:
        return self.changed[key] if key in self.changed else self.holds.letters.get(key)
