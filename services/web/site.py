"""All that the pages and the API work with, on one open catalog."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from offermatch.schemas.events import Origin
from offermatch.services.catalog.browsing import Browsing
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.fence import Fenced
from offermatch.services.catalog.outcomes import Tally
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Sink
from offermatch.services.indexer import Indexer
from offermatch.services.matcher import Matcher, Prepared
from offermatch.services.pipeline.driver import Driver, Results
from offermatch.services.pipeline.folder import results_in
from offermatch.services.pricing.currencies import Rates
from offermatch.services.relay import Relay
from offermatch.services.review.queue import Facets, ReviewQueue
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from offermatch.services.web.chores import Chore, running
from offermatch.services.web.comparisons import Comparisons
from offermatch.services.web.kept import Kept
from offermatch.services.web.problems import Problem
from offermatch.services.web.search import Search
from offermatch.services.web.tokens import NAME_RULE

QUEUE_REST = 50  # tidying reads the whole queue, and takes that time from the answers


@dataclass(frozen=True)
class Outlet:
    """Where events go. With none of these they wait in the outbox, for the catalog's next owner."""

    team: str | None = None  # of the workers that share the catalog, and relay for all
    topics: Sink | None = None
    fence: Callable[[], None] = lambda: None
    folder: Path | None = None


class Site:
    def __init__(self, settings: Settings, matcher: Matcher, browsing: Browsing, owner: bool) -> None:
        self.settings, self.matcher, self.browsing, self.owner = settings, matcher, browsing, owner
        self.search = Search(matcher.catalog, browsing)
        self.comparisons = Comparisons(browsing.market, matcher.catalog, Rates.load(settings.rates))
        self.tally = Kept[Tally](matcher.catalog)
        self.review_queue = ReviewQueue(matcher, self._settle_edit, settings.opinions, settings.lease_seconds)
        self._facets = Facets({}, {})
        self.chores = {"search": Chore("search", self.search.advance), "queue": Chore("queue", self._tidy, QUEUE_REST)}
        self.chores["fence"] = Chore("fence", self._check_the_fence)
        self.ousted: Fenced | None = None
        if owner:
            self.chores["index"] = Chore("index", Indexer(matcher.catalog, matcher.index, matcher.step).advance)
        if owner and matcher.late:
            self.chores["pictures"] = Chore("pictures", self._revisit)
        self._driver = Driver(matcher, settings)

    def require_ownership(self) -> None:
        if not self.owner:
            raise Problem(409, "Workers share this catalog. Send offers to their topic, with `offermatch publish`.")

    def match(self, offers: Iterable[bytes]) -> Results:
        self.require_ownership()

        def follow() -> None:
            self._wake_relay()
            self.chores["index"].catch_up()  # or a long feed would outrun it

        messages = (Message(each, Origin(line=line)) for line, each in enumerate(offers, start=1))
        return self._driver.apply(messages, follow)

    def facets(self) -> Facets:
        """As they were last counted."""
        if not self._facets.shops:
            self._facets = self.review_queue.facets()
        return self._facets

    def _check_the_fence(self) -> None:
        """The catalog may switch to another encoder, or pass to another process. This one is then of no more use."""
        try:
            self.matcher.catalog.head()
        except Fenced as error:
            self.ousted = error

    def _tidy(self) -> None:
        self.review_queue.refresh()
        self._facets = self.review_queue.facets()

    def _settle_edit(self, prepared: Prepared) -> None:
        self._driver.settle_whole(prepared)
        self._wake_relay()

    def _revisit(self) -> bool:
        """Offers that were decided without their picture, which has now come."""
        from offermatch.services.runtime.pictures.late_pictures import LatePictures

        assert isinstance(self.matcher.late, LatePictures)
        self._driver.apply(arrived := self.matcher.late.arrived(self.settings.batch_size), self._wake_relay)
        return bool(arrived)

    def _wake_relay(self) -> None:
        if relay := self.chores.get("relay"):
            relay.wake()


@contextmanager
def open_site(settings: Settings, location: str, outlet: Outlet) -> Iterator[Site]:
    with ExitStack() as stack:
        settings = with_own_model(settings, location, outlet.folder)
        matcher = stack.enter_context(open_matcher(settings, location, outlet.team))
        browsing = Browsing(stack.enter_context(closing(connect(location))))
        site, sink = Site(settings, matcher, browsing, owner=not outlet.team), outlet.topics
        # A worker's consumers would never see what went to files.
        if not sink and outlet.folder and not matcher.catalog.has_read("kafka:"):
            sink = stack.enter_context(results_in(outlet.folder, matcher))
        if sink:
            relay = Relay(matcher.catalog, sink, matcher.step, outlet.fence)
            site.chores["relay"] = Chore("relay", relay.advance)
            stack.callback(Chore("relay", relay.advance).catch_up)
        stack.enter_context(running(site.chores))
        yield site


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _reviewer(request: Request) -> str:
    if request.state.reviewer:
        return str(request.state.reviewer)
    raise Problem(401, f"Writes carry the reviewer's name: send it in the header X-Reviewer. {NAME_RULE}")


Served = Annotated[Site, Depends(_site)]
Reviewer = Annotated[str, Depends(_reviewer)]
