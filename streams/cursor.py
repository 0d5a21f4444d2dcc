"""Where a run of reading stands in one partition."""

from offermatch.services.domain.offers import Message
from offermatch.services.domain.positions import Position


class Cursor:
    def __init__(self, source: str, stored: Position) -> None:
        self.source, self._stored = source, stored
        self._last: Message | None = None  # a position costs too much to make for each message
        self.offset, self._epoch = stored.offset, stored.epoch
        self.noted = stored.first_unread  # the catalog knows that nothing before it is unread
        self.end = 0  # of the log, if the run has come to it since its last message
        self._rereading = False

    @property
    def position(self) -> Position:
        return Position.after(self._last) if self._last else self._stored

    def resume(self) -> int:
        """The offset to fetch from. The last message is fetched again, as proof that the log is still the same."""
        self._rereading = self.position.checksum is not None
        return self.offset - self._rereading

    def expects(self, message: Message) -> bool:
        """If not, the log must be checked before the message is taken."""
        if self._rereading:
            return self.position.follows(message)
        return message.offset >= self.offset and self._epoch in (None, message.epoch)

    def take(self, message: Message) -> bool:
        """Returns whether the message is new."""
        self._rereading = False
        if message.offset < self.offset:
            return False
        self._last, self.offset, self._epoch, self.end = message, message.offset + 1, message.epoch, 0
        return True
