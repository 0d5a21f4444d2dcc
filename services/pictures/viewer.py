"""Adds each offer's picture to its extracted fields."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from offermatch.services.domain.offers import (
    Extraction,
    ImageEmbedding,
    Offer,
    StoredOffer,
    exact_key,
    pack_vectors,
    unpack_vectors,
    with_picture,
)
from offermatch.services.pictures.cache import Sight
from offermatch.services.pictures.fetching import is_web
from offermatch.services.pictures.gallery import Gallery, Wish
from offermatch.services.pictures.head import Head

MOST_LINKS = 3  # that are tried for one offer
LONGEST_BACKLOG = 4_096
_NOT_USED = "the picture was not used: "


def links_of(offer: Offer) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (offer.image_url, *offer.image_urls))))[:MOST_LINKS]


def problem_of(extraction: Extraction) -> str | None:
    return next((each.removeprefix(_NOT_USED) for each in extraction.warnings if each.startswith(_NOT_USED)), None)


@dataclass
class Viewer:
    gallery: Gallery
    head: Head | None  # None for hashes alone
    space: str
    folder_of: Callable[[Offer], Path | None] = lambda _: None  # only feed files have one
    in_feeds: Sequence[str] = ()  # the keys of those files' offers that have a link
    patience: float | None = None  # seconds that a batch waits; with None, until each picture has come or failed

    @property
    def dimensions(self) -> int:
        return self.head.dimensions if self.head else 0

    def __call__(self, offers: Sequence[Offer], extractions: Sequence[Extraction]) -> list[Extraction]:
        shown = list(extractions)
        wanted = [at for at, offer in enumerate(offers) if not extractions[at].seen and links_of(offer)]
        sights = zip(wanted, self.sights([offers[at] for at in wanted]), strict=True)
        come = {at: sight for at, sight in sights if sight}
        embeddings = self._embeddings({at: sight.features for at, sight in come.items() if sight.features})
        for at, sight in come.items():
            extraction = with_picture(
                shown[at], sight.phash, embeddings.get(at), 0 if sight.passing else self.stamp(offers[at])
            )
            if sight.problem:
                extraction = replace(extraction, warnings=(*extraction.warnings, _NOT_USED + sight.problem))
            shown[at] = extraction
        return shown

    def stamp(self, offer: Offer) -> int:
        """What `Extraction.seen` is once the offer's picture has been dealt with."""
        links = links_of(offer)
        return exact_key(ascii((self.space, links))) if links else 0

    def has_not_seen(self, stored: StoredOffer) -> bool:
        return stored.extraction.seen != self.stamp(stored.offer)

    def is_out_of_reach(self, offer: Offer) -> bool:
        """It names only files, and its feed is not among those being read."""
        links, folder = self.wish(offer)
        return bool(links) and folder is None and not any(map(is_web, links))

    def wish(self, offer: Offer) -> Wish:
        return links_of(offer), self.folder_of(offer)

    def sights(self, offers: Sequence[Offer]) -> list[Sight | None]:
        """None for those that did not come in time."""
        wishes = list(map(self.wish, offers))
        sights = {wish: self.gallery.known(wish) for wish in dict.fromkeys(wishes)}
        missing = [wish for wish, sight in sights.items() if sight is None]
        if self.patience is None:
            for start in range(0, len(missing), LONGEST_BACKLOG):
                coming = {wish: self.gallery.request(wish) for wish in missing[start : start + LONGEST_BACKLOG]}
                sights |= {wish: future.result() for wish, future in coming.items()}
        else:
            backlog = self.gallery.backlog
            coming = {wish: self.gallery.request(wish) for wish in missing[: max(LONGEST_BACKLOG - backlog, 0)]}
            wait(coming.values(), 0 if backlog else self.patience)  # behind a backlog, waiting would gain nothing
            sights |= {wish: future.result() for wish, future in coming.items() if has_come(future)}
        return [sights[wish] for wish in wishes]

    def _embeddings(self, features: dict[int, bytes]) -> dict[int, ImageEmbedding]:
        if not (self.head and features):
            return {}
        vectors = pack_vectors(self.head(unpack_vectors(list(features.values()))))
        return {
            at: ImageEmbedding(self.space, vector, self.head.scale)
            for at, vector in zip(features, vectors, strict=True)
        }


def has_come(future: Future[Sight]) -> bool:
    return future.done() and not future.exception()
