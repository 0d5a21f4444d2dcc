"""Refuses a file that is mostly bad rows. Their dead letters would be hundreds of times its size."""

from collections.abc import Callable

from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.validation import KEPT_BYTES, validate

MOST_BAD = 10_000  # rows, unless the sound ones are more
_ROW_BYTES = 2_048  # a longer row counts as several
_SAMPLED = 37  # one row in so many is validated; a prime, so that it keeps step with no pattern of rows


class Junk:
    """It samples for itself, since the matcher's own count of bad rows comes batches later."""

    def __init__(self, file: str, check: Callable[[Message], object] = lambda message: validate(message, 0)) -> None:
        self._file, self._check = file, check
        self._unsampled = self._bad = self._sound = 0

    def watch(self, message: Message) -> None:
        self._unsampled += 1 + min(len(message.value or b""), KEPT_BYTES) // _ROW_BYTES
        if self._unsampled < _SAMPLED:
            return
        rows, self._unsampled = self._unsampled, 0
        if not isinstance(self._check(message), Refusal):
            self._sound += rows
            return
        self._bad += rows
        if self._bad > max(MOST_BAD, self._sound):
            cause = f"{self._file} is mostly bad rows, and was read no further than line {message.origin.line:,}"
            raise OffermatchError(cause, "Check that it is the right file. `offermatch convert` shows the causes.")
