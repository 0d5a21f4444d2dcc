"""A random sample of a model's matches goes to people, who see neither its answer nor that it gave one."""

import time

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.catalog.questions import queue_in
from offermatch.services.domain.ports import Catalog
from offermatch.services.review.asking import enqueue, query

FIRST_CHECKS = 50
ONE_MORE_FOR = 100  # matches


def draw_checks(catalog: Catalog, model: str) -> None:
    """Tops the sample up. It holds the matches with the lowest draws, so later ones have their chance too."""
    log = AnswerLog(catalog)
    wanted = FIRST_CHECKS + log.totals(model).get("match", (0,))[0] // ONE_MORE_FOR
    drawn = [pair for pair, _ in log.matches(model, wanted) if not pair.checked]
    offers = catalog.offers({key for each in drawn for key in (each.left_key, each.right_key)})
    live = (each for each in drawn if each.left_key in offers and each.right_key in offers)
    # A usefulness below zero puts a question among the samples, which are asked in its order.
    queries = [query("check", offers[each.left_key], offers[each.right_key], 1.0, -each.draw) for each in live]
    if queries:
        with queue_in(catalog, locked=True) as queue:
            enqueue(queue, queries, time.time())
    log.mark(drawn, checked=True)
