"""A feed that is read again may repeat an offer whose picture has been mended, allowed or replaced meanwhile."""

import logging
from collections import Counter
from collections.abc import Iterator

from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.pictures.cache import Sight
from offermatch.services.pictures.fetching import is_web
from offermatch.services.pictures.viewer import Viewer, links_of, problem_of

AT_ONCE = 256
CAUSES_SHOWN = 5

log = logging.getLogger("offermatch.pictures")


class FeedPictures:
    """Made before the feeds are matched, so that a link which first fails in this run is not asked for twice."""

    def __init__(self, catalog: Catalog, viewer: Viewer) -> None:
        self._catalog, self._viewer = catalog, viewer
        self._doubtful = {stored.key for part in self._parts() for stored in part if self._may_change(stored)}

    def changed(self, revisited: set[str]) -> Iterator[StoredOffer]:
        """Those not yet `revisited` that have a new picture. It ends by saying how many have none, and why."""
        causes, examples, linked = Counter[str](), dict[str, str](), 0
        for part in self._parts():
            asked = [stored for stored in part if stored.key in self._doubtful or stored.key in revisited]
            found = self._viewer.sights([stored.offer for stored in asked])
            sights = {stored.key: sight for stored, sight in zip(asked, found, strict=True)}
            linked += len(part)
            for stored in part:
                sight = sights.get(stored.key)
                if problem := sight.problem if sight else problem_of(stored.extraction):
                    causes[problem] += 1
                    examples.setdefault(problem, stored.key)
                elif sight and stored.key not in revisited and self._is_new(sight, stored):
                    yield stored
        if causes:
            shown = causes.most_common(CAUSES_SHOWN)
            lines = [f"\n  {count:,}, such as {examples[why]!r}: {why}" for why, count in shown]
            if others := causes.total() - sum(count for _, count in shown):
                lines.append(f"\n  {others:,} for other causes")
            counts = f"{causes.total():,} of {linked:,}"
            log.warning("The picture was not used for %s offers with a link:%s", counts, "".join(lines))

    def _parts(self) -> Iterator[list[StoredOffer]]:
        keys = self._viewer.in_feeds
        for start in range(0, len(keys), AT_ONCE):
            stored = self._catalog.offers(keys[start : start + AT_ONCE]).values()
            yield [each for each in stored if links_of(each.offer)]

    def _may_change(self, stored: StoredOffer) -> bool:
        return self._wants_one(stored) or not all(map(is_web, links_of(stored.offer)))

    def _is_new(self, sight: Sight, stored: StoredOffer) -> bool:
        replaced = sight.phash and not stored.offer.image_phash and sight.phash != stored.extraction.picture
        return self._wants_one(stored) or bool(replaced)

    def _wants_one(self, stored: StoredOffer) -> bool:
        return self._viewer.has_not_seen(stored) or bool(problem_of(stored.extraction))
