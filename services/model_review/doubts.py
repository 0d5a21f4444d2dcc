"""What a model is asked about, in order: the queue, and then pairs of products too unlikely for people's time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from offermatch.services.catalog.bulk import beside_workers
from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.catalog.questions import queue_in
from offermatch.services.clustering.graph import CONFLICT, FORBIDDEN
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import log_odds_of
from offermatch.services.deciding.grouping import group
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Kind

Seen = TypeVar("Seen")

SCANNED_AT_ONCE = 1_000  # products


class Finding(NamedTuple):
    left_key: str
    right_key: str
    stray: bool = False  # the two share a product, and the left may not belong


class Link(NamedTuple):
    """Between two products, each named by its oldest offer."""

    log_odds: float
    junior: str
    senior: str


Doubt = str | Finding  # or a review's id


def doubts_in(catalog: Catalog, judge: Judge, down_to: float | None) -> list[Doubt]:
    """Offers that may not belong come first, since a wrong match costs most. Samples are for people alone."""
    unlikely = sorted(set(_links_from(catalog, judge, log_odds_of(down_to))), reverse=True) if down_to else []
    return [
        *_findings(catalog, "stray"),
        *AnswerLog(catalog).reviews_by_reach(),
        *_findings(catalog, "twin"),
        *(Finding(each.junior, each.senior) for each in unlikely),
    ]


def looking_around(catalog: Catalog, judge: Judge, look: Callable[[Neighbourhood], Seen]) -> Seen:
    """Nothing is committed. `look` may be called again, if a worker's commit gets between its reads."""
    return beside_workers(catalog, lambda head: look(Neighbourhood(UnitOfWork(catalog, Changes(), head), judge)))


def open_links(around: Neighbourhood, least: float) -> list[Link]:
    """Those of the touched products that no conflict or verdict closes, the likeliest first."""
    grouping, offers = group(around, lambda: None), around.unit.offers
    links, touched = grouping.clusters.links, {offers[key].product_id for key in around.touched}
    kept = (links.log_odds >= least) & ~links.have(CONFLICT | FORBIDDEN)
    rows = zip(*(column[kept].tolist() for column in (links.log_odds, links.junior, links.senior)), strict=True)
    found = (Link(log_odds, grouping.keys[junior], grouping.keys[senior]) for log_odds, junior, senior in rows)
    ends = {link: {offers[key].product_id for key in (link.junior, link.senior)} for link in found}
    wanted = (link for link, ids in ends.items() if ids & touched and not all(map(around.unit.is_unmatched, ids)))
    return sorted(wanted, reverse=True)


def _findings(catalog: Catalog, kind: Kind) -> list[Finding]:
    with queue_in(catalog) as queue:
        waiting = sorted(queue.waiting(kind), key=lambda each: -each.usefulness)
    return [Finding(each.left_key, each.right_key, kind == "stray") for each in waiting]


def _links_from(catalog: Catalog, judge: Judge, least: float) -> Iterator[Link]:
    def scan(product_ids: Sequence[str], around: Neighbourhood) -> list[Link]:
        around.touch(catalog.representatives_of(product_ids).keys())
        return open_links(around, least) if around.touched else []

    for some in batched(AnswerLog(catalog).product_ids(), SCANNED_AT_ONCE):
        yield from looking_around(catalog, judge, partial(scan, some))
