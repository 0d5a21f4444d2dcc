"""Looks through a whole catalog for wrong products, and draws a sample to measure its precision by."""

import heapq
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from offermatch.services.catalog.outcomes import match_probabilities
from offermatch.services.catalog.questions import queue_in
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.batches import batched
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Kind, Query
from offermatch.services.review.asking import AT_ONCE, enqueue, query, usefulness
from offermatch.services.review.auditor import auditing
from offermatch.services.review.duplicate_products import DuplicateProducts
from offermatch.services.review.misplaced_offers import Finding, MisplacedOffers
from offermatch.services.review.sampling import reopen_retracted
from offermatch.services.review.surveying import Survey
from offermatch.services.runtime.settings import Settings


@dataclass
class Audit:
    """Nothing in the catalog changes but its queue."""

    products: int = 0
    offers: int = 0
    misplaced: list[Query] = field(default_factory=list)
    oddities: list[Query] = field(default_factory=list)  # misplaced by one sign alone
    duplicates: list[Query] = field(default_factory=list)
    lookalikes: list[Query] = field(default_factory=list)  # duplicates by their pictures alone
    sample: list[Query] = field(default_factory=list)


def audit_catalog(
    settings: Settings, location: str, sample_size: int, progress: Callable[[str], None], seed: int | None = None
) -> Audit:
    done, chance = Audit(), random.Random(seed)
    with auditing(settings, location) as auditor:
        duplicates = DuplicateProducts(auditor.judge)
        for survey, product_ids in auditor.surveys():
            _look_through(survey, product_ids, duplicates, done)
            drawn = _automatic_matches(survey, product_ids, chance)
            done.sample = heapq.nlargest(sample_size, [*done.sample, *drawn], key=lambda each: each.usefulness)
            progress(f"{done.offers:,} offers audited")
        _queue(auditor.catalog, "stray", done.misplaced + done.oddities)
        _queue(auditor.catalog, "twin", done.duplicates + done.lookalikes)
        # An answer may move its offer, which then loses the probability that it was matched with.
        chances = match_probabilities(auditor.catalog, [each.left_key for each in done.sample])
        for each in done.sample:
            each.probability = chances.get(each.left_key, 1.0)
        _queue(auditor.catalog, "sample", done.sample)
        reopen_retracted(auditor.catalog, time.time())
    return done


def _look_through(survey: Survey, product_ids: Sequence[str], duplicates: DuplicateProducts, done: Audit) -> None:
    verdicts = Verdicts.of(survey.catalog)
    verdicts.recall({key for each in product_ids for key in survey.products[each].judged})
    misplaced = list(MisplacedOffers(survey, duplicates.judge).among(product_ids, *survey.graph(duplicates.judge)))
    for each in misplaced:
        if not any(verdict.same for verdict in verdicts.on(each.left.key).values()):
            (done.oddities if each.weak else done.misplaced).append(_asked("stray", each, survey))
    for each in duplicates.among(survey, product_ids, {each.left.key for each in misplaced}, verdicts):
        (done.lookalikes if each.weak else done.duplicates).append(_asked("twin", each, survey))
    done.products += len(product_ids)
    done.offers += sum(survey.products[each].record().offer_count for each in product_ids)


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


def _queue(catalog: Catalog, kind: Kind, queries: Sequence[Query]) -> None:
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
