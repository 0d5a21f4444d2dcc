"""Feed files as one stream of messages."""

import hashlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, filterfalse
from pathlib import Path

from offermatch.schemas.events import DeadLetter, Origin
from offermatch.services.domain.batches import message_bytes, one_batch
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Offer, Update
from offermatch.services.feeds.answers import Answer, verdict_lines
from offermatch.services.feeds.feed import Feed as Feed
from offermatch.services.feeds.formats.recognising import MESSAGES, holds_messages
from offermatch.services.feeds.junk import Junk
from offermatch.services.feeds.opening import opened
from offermatch.services.feeds.ordering import VERDICT_OFFSETS, before_deletions, keys_of
from offermatch.services.feeds.rows import BadRow, Hints, Tally
from offermatch.services.feeds.validation import validate
from offermatch.services.feeds.verdicts import validate_verdict

Tallies = dict[str, Tally]  # by file
Typed = Mapping[Path, list[Answer]]  # the answers of the tables that have been read already


class _Unreadable(Message, kw_only=True, gc=False):
    """A row as its file has it. Validation refuses it, but only its reader knows why."""

    row: BadRow


def messages(feeds: Sequence[Feed], source: str | None = None, tallies: Tallies | None = None) -> Iterator[Message]:
    offsets, tallies = count(), {} if tallies is None else tallies
    guessed: dict[str, str] = {}
    for feed in feeds:
        file = feed.name
        tally = tallies[file] = Tally()
        junk = Junk(feed.name)
        for each in feed.read(tally):
            if tally.guessed_shop and (other := guessed.setdefault(tally.guessed_shop, file)) != file:
                cause = f"{other} and {file} name no shop, and both would be {tally.guessed_shop}"
                raise OffermatchError(cause, "Give each as SHOP=PATH.")
            if isinstance(each, BadRow):
                value, origin = each.original.encode(errors="surrogateescape"), Origin(file=file, line=each.line)
                message: Message = _Unreadable(value, origin, source, next(offsets), shop=feed.shop, row=each)
            else:
                message = Message(each[1], Origin(file=file, line=each[0]), source, next(offsets), shop=feed.shop)
            junk.watch(message)
            yield message


def verdict_messages(
    files: Sequence[Feed], source: str | None, tallies: Tallies, typed: Typed | None = None
) -> Iterator[Message]:
    offsets = count(VERDICT_OFFSETS)
    for file in files:
        tally = tallies.setdefault(file.name, Tally(MESSAGES))
        tally.rows = 0  # it may be read twice
        junk = Junk(file.name, validate_verdict)
        for line, value in verdict_lines(file.path, (typed or {}).get(file.path)):
            tally.rows += 1
            message = Message(value, Origin(file=file.name, line=line), source, next(offsets), verdict=True)
            junk.watch(message)
            yield message


def explained(message: Message, refusal: Refusal) -> DeadLetter:
    """The refusal's letter, which gets the reader's own cause if it found one."""
    if isinstance(message, _Unreadable) and message.row.cause:
        refusal.letter.cause, refusal.letter.detail = message.row.cause, message.row.detail
    return refusal.letter


def explain(validated: Iterable[tuple[Message, object]]) -> None:
    """Gives a batch's refusals the reader's causes, before they are committed."""
    for message, checked in validated:
        if isinstance(checked, Refusal):
            explained(message, checked)


class FileSource:
    """Several feeds as one input. Its name is a hash of their content, so a second run knows the same input."""

    def __init__(
        self,
        feeds: Sequence[Feed],
        verdicts: Sequence[Feed] = (),
        removals: Iterable[Message] = (),
        seen: Collection[str] = (),
        typed: Typed | None = None,
    ) -> None:
        """Verdicts on the offers `seen` come before the feeds, which may make other items of them."""
        files = [*feeds, *verdicts]
        # A pipe can be read only once, so it gets no name and no position.
        self.name = _content_name(files) if all(file.path.is_file() for file in files) else None
        self.tallies: Tallies = {}
        rereadable = [file for file in verdicts if file.path.is_file()]
        judged = {key for each in verdict_messages(rereadable, None, {}, typed) for key in keys_of(each)}

        def is_early(verdict: Message) -> bool:
            return bool(seen and (keys := keys_of(verdict)) and all(key in seen for key in keys))

        # What is early depends on the catalog, so it has no position. Sent again, it is a repeat.
        early = filter(is_early, verdict_messages(verdicts if seen else (), None, self.tallies, typed))
        late = filterfalse(is_early, verdict_messages(verdicts, self.name, self.tallies, typed))
        offers = messages(feeds, self.name, self.tallies)
        self._messages: Iterator[Message] = chain(early, before_deletions(offers, late, judged), removals)
        self._error: OffermatchError | None = None

    def __iter__(self) -> Iterator[Message]:
        return self._messages

    def read(self, size: int, wait: float = 0) -> list[Message] | None:
        """What came before an error is given first."""
        batch: list[Message] = []
        try:
            batch.extend(one_batch(self._messages, size, message_bytes))
        except OffermatchError as error:
            self._error = error
        if self._error and not batch:
            raise self._error
        return batch or None

    def account(self, validated: Iterable[tuple[Message, object]]) -> None:
        for message, checked in validated:
            if message.origin.file and isinstance(checked, Refusal):
                self.tallies[message.origin.file].bad += 1

    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Files have no lag to show."""

    def close(self) -> None:
        self._messages = iter(())


def located_updates(
    feeds: Sequence[Feed], refused: Callable[[DeadLetter], None], tallies: Tallies
) -> Iterator[tuple[Origin, Update]]:
    now = time.time()
    for message in messages(feeds, None, tallies):
        checked = validate(message, now)
        if isinstance(checked, Refusal):
            tallies[message.origin.file or ""].bad += 1
            refused(explained(message, checked))
        else:
            yield message.origin, checked


def updates(
    feeds: Sequence[Feed], refused: Callable[[DeadLetter], None], tallies: Tallies | None = None
) -> Iterator[Update]:
    """The valid messages, for work that has no catalog to keep dead letters in."""
    return (update for _, update in located_updates(feeds, refused, {} if tallies is None else tallies))


def read_offers(feeds: Sequence[Feed], refused: Callable[[DeadLetter], None]) -> dict[str, Offer]:
    """The last version of each offer, by key, in the order of first arrival."""
    offers: dict[str, Offer] = {}
    for update in updates(feeds, refused):
        if update.offer:
            offers[update.key] = update.offer
        else:
            offers.pop(update.key, None)
    return offers


def _content_name(feeds: Sequence[Feed]) -> str:
    digests: list[object] = []
    for feed in feeds:
        with feed.path.open("rb") as file, opened(feed.path, feed.hints.encoding) as content:
            digests.append((feed.shop, hashlib.file_digest(file, "sha256").hexdigest()))
            if not holds_messages(content.head) or feed.hints != Hints(shared=feed.hints.shared):
                # The same bytes are other offers under other hints, or on a day when a sale has ended.
                digests.append((feed.default_shop, feed.hints, time.strftime("%F", time.gmtime())))
    return "files:" + hashlib.sha256(repr(digests).encode()).hexdigest()
