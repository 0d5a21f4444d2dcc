"""An offer that was decided without its picture comes round again, as a message, once the picture is there."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from offermatch.schemas.events import Origin
from offermatch.services.candidates.pictured_index import space_of
from offermatch.services.catalog.awaited import LEASE_SECONDS, Awaited
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import Message, Offer, StoredOffer, Update
from offermatch.services.domain.ports import Catalog, Source, VectorIndex
from offermatch.services.encoding.encoder import Encoder
from offermatch.services.ingest.change_detection import Work
from offermatch.services.matcher import Matcher
from offermatch.services.pictures.cache import Sight
from offermatch.services.pictures.viewer import LONGEST_BACKLOG, Viewer, has_come
from offermatch.services.runtime.pictures.feed_pictures import FeedPictures
from offermatch.services.runtime.pictures.viewing import with_picture_indexes
from offermatch.services.runtime.settings import Settings

CLAIMED_AT_ONCE = 256
LOOK_EVERY = 0.5  # seconds

log = logging.getLogger("offermatch.pictures")


class LatePictures:
    """The matcher calls it on the thread that settles, and the rest runs on the one that reads."""

    def __init__(self, catalog: Catalog, viewer: Viewer, clock: Callable[[], float] = time.time) -> None:
        self.viewer, self._catalog, self.clock, self._awaited = viewer, catalog, clock, Awaited(catalog)
        self._coming: dict[str, tuple[Offer, Future[Sight] | None]] = {}
        if space_of(catalog.head()) != viewer.space:  # its offers were matched with no pictures, or another network
            self._awaited.add_all()

    def __call__(self, changes: Changes, work: Work) -> None:
        """Before the commit, so that no crash leaves an offer waiting without a row."""
        now, (failed, tried, untried) = self.clock(), (list[StoredOffer]() for _ in range(3))
        for key, at in {update.key: at for at, update in work.updates.items()}.items():
            if (stored := changes.offers.get(key)) and self.viewer.has_not_seen(stored):
                (failed if work.updates[at].again else tried if at in work.to_match else untried).append(stored)
        self._awaited.postpone([stored.key for stored in failed], now)
        if self.viewer.patience is None:
            self._awaited.add([stored.key for stored in tried], now + LEASE_SECONDS)
            self._awaited.add([stored.key for stored in untried], 0.0)
        else:
            self._awaited.add([stored.key for stored in tried + untried], now + LEASE_SECONDS)
            self._watch(tried + untried)

    def arrived(self, count: int) -> list[Message]:
        """Never waits for a picture."""
        if len(self._coming) < CLAIMED_AT_ONCE:
            self._watch(stored for stored in self._claim(CLAIMED_AT_ONCE) or () if stored.key not in self._coming)
        done = [key for key, (_, future) in list(self._coming.items()) if not future or future.done()][:count]
        stored, messages, trouble = self._catalog.offers(done), [], None
        for key in done:
            offer, future = self._coming.pop(key)
            dealt_with = key in stored and stored[key].offer == offer and not self.viewer.has_not_seen(stored[key])
            if future and not has_come(future):
                trouble = future.exception()  # the lease runs out, and the offer is claimed again
            elif not dealt_with:
                messages.append(_revisit(key, offer))
        if trouble:
            log.warning("late pictures are not matched for now, and will be tried again: %s", trouble)
        return messages

    def remaining(self) -> Iterator[Message]:
        """For a run that owns the catalog: called before its own messages, and read once they have settled."""
        self._awaited.release()
        claims = iter(partial(self._claim, CLAIMED_AT_ONCE, self.clock()), None)
        feeds, revisited = FeedPictures(self._catalog, self.viewer), set[str]()

        def messages() -> Iterator[Message]:
            for stored in chain(chain.from_iterable(claims), feeds.changed(revisited)):
                revisited.add(stored.key)
                yield _revisit(stored.key, stored.offer)

        return messages()

    def _claim(self, count: int, now: float | None = None) -> list[StoredOffer] | None:
        """None when no row is due. An offer whose files are out of reach keeps its hash until its feed comes again."""
        now = now or self.clock()
        if not (keys := self._awaited.claim(count, now)):
            return None
        found = self._catalog.offers(keys)
        unseen = [found[key] for key in keys if key in found and self.viewer.has_not_seen(found[key])]
        unseen = [stored for stored in unseen if not self.viewer.is_out_of_reach(stored.offer)]
        self._awaited.drop(set(keys) - {stored.key for stored in unseen}, now)
        return unseen

    def _watch(self, offers: Iterable[StoredOffer]) -> None:
        for stored in offers:
            if len(self._coming) < LONGEST_BACKLOG:
                wish = self.viewer.wish(stored.offer)
                self._coming[stored.key] = stored.offer, self.viewer.gallery.request(wish) if wish[0] else None


def _revisit(key: str, offer: Offer) -> Message:
    return Message(None, Origin(), key=key.encode(), revisit=Update(key, offer, None, [], again=True))


@dataclass
class WithLatePictures:
    """A source that also delivers the offers whose pictures have come."""

    source: Source
    late: LatePictures
    _next_look: float = field(default=0.0, init=False)

    def read(self, size: int, wait: float) -> list[Message] | None:
        if time.monotonic() >= self._next_look:
            arrived = self.late.arrived(size)
            self._next_look = time.monotonic() + LOOK_EVERY * (len(arrived) < size)
            if arrived:
                return arrived
        return self.source.read(size, wait)

    def acknowledge(self, messages: Sequence[Message]) -> None:
        if not (messages and messages[0].revisit):
            self.source.acknowledge(messages)

    def close(self) -> None:
        self.source.close()


def with_pictures(
    index: VectorIndex, encoder: Encoder, settings: Settings, catalog: SqlCatalog, location: str
) -> tuple[VectorIndex, LatePictures]:
    viewer = encoder.pictures
    assert isinstance(viewer, Viewer)
    return with_picture_indexes(index, viewer, settings, catalog, location), LatePictures(catalog, viewer)


def with_late_pictures(source: Source, matcher: Matcher, patience: float) -> Source:
    """From now on, a batch of this matcher waits at most `patience` seconds for its pictures."""
    if not isinstance(matcher.late, LatePictures):
        return source
    matcher.late.viewer.patience = patience
    return WithLatePictures(source, matcher.late)
