"""Looks through a whole catalog for wrong products, and draws a sample to measure its precision by."""

import heapq
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from offermatch.services.catalog.questions import queue_in
from offermatch.services.catalog.visiting import VisitedCatalog
from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.batches import batched
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.domain.questions import Kind, Query
from offermatch.services.review.asking import AT_ONCE, enqueue, query, usefulness
from offermatch.services.review.strays import Finding, Strays
from offermatch.services.review.surveying import Survey
from offermatch.services.review.twins import Twins
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.visiting import visited_index
from offermatch.services.runtime.wiring import RECALLED_TITLES, Expert

PRODUCTS_AT_ONCE = 512


@dataclass
class Audit:
    """Nothing in the catalog changes but its queue."""

    products: int = 0
    offers: int = 0
    strays: list[Query] = field(default_factory=list)
    oddities: list[Query] = field(default_factory=list)  # strays by one sign alone
    twins: list[Query] = field(default_factory=list)
    sample: list[Query] = field(default_factory=list)


def audit_catalog(
    settings: Settings, location: str, sample_size: int, progress: Callable[[str], None], seed: int | None = None
) -> Audit:
    expert = Expert.load(settings.model_copy(update={"triton": None, "images": False}))
    with closing(VisitedCatalog.at(location, expert.model.fingerprint)) as catalog:
        with visited_index(catalog, settings, expert, location) as index:
            done = _look_through(catalog, index, expert, sample_size, random.Random(seed), progress)
        _queue(catalog, "stray", done.strays + done.oddities)
        _queue(catalog, "twin", done.twins)
        _queue(catalog, "sample", done.sample)
    return done


def _look_through(
    catalog: VisitedCatalog,
    index: VectorIndex,
    expert: Expert,
    sample_size: int,
    chance: random.Random,
    progress: Callable[[str], None],
) -> Audit:
    score = partial(expert.scorer.score, weights=expert.weights.including(catalog.latest_readings(RECALLED_TITLES)))
    judge = expert.judge.following(catalog.head().relisted_share)
    done, twins = Audit(), Twins(judge)
    for product_ids in batched(catalog.product_ids(), PRODUCTS_AT_ONCE):
        survey, verdicts = Survey(catalog, index, score), Verdicts(Excerpts(catalog), Changes())
        surveyed = survey.take(product_ids)
        verdicts.recall({key for each in surveyed for key in survey.products[each].judged})
        strays = [each for one in surveyed for each in Strays(survey, judge).of(one)]
        for each in strays:
            if not any(verdict.same for verdict in verdicts.on(each.left.key).values()):
                (done.oddities if each.weak else done.strays).append(_asked("stray", each, survey))
        found = twins.among(survey, surveyed, {each.left.key for each in strays}, verdicts)
        done.twins += [_asked("twin", each, survey) for each in found]
        drawn = _automatic_matches(survey, surveyed, chance)
        done.sample = heapq.nlargest(sample_size, [*done.sample, *drawn], key=lambda each: each.usefulness)
        done.products += len(surveyed)
        done.offers += sum(survey.products[each].record().offer_count for each in surveyed)
        progress(f"{done.offers:,} offers audited")
    return done


def _asked(kind: Kind, finding: Finding, survey: Survey) -> Query:
    size = sum(survey.products[each].offer_count for each in {finding.left.product_id, finding.right.product_id})
    asked = query(kind, finding.left, finding.right, finding.probability, usefulness(kind, finding.probability, size))
    asked.reasons = "\n".join(" ".join(each.split()) for each in finding.reasons)
    return asked


def _automatic_matches(survey: Survey, product_ids: Sequence[str], chance: random.Random) -> Iterator[Query]:
    """Each against its product's first offer. A random rank below zero both draws the sample and orders it."""
    for product_id in product_ids:
        first, *rest = survey.members[product_id]
        for own in rest:
            if own.placement == "match" and own.key not in survey.products[product_id].judged:
                yield query("sample", own, first, 1.0, chance.random() - 1)


def _queue(catalog: VisitedCatalog, kind: Kind, queries: Sequence[Query]) -> None:
    """In place of the last audit's that still wait. One that is found again keeps its opinions."""
    found = {(each.left_key, each.right_key, each.gist) for each in queries}
    with queue_in(catalog) as queue:
        outdated = [each for each in queue.waiting(kind) if (each.left_key, each.right_key, each.gist) not in found]
    for part in batched(outdated, AT_ONCE):
        with queue_in(catalog, locked=True) as queue:
            queue.drop_unleased(part)
    for part in batched(queries, AT_ONCE):
        with queue_in(catalog, locked=True) as queue:
            enqueue(queue, part, time.time())
