"""Keeps the answers to the random sample in step with the verdicts, wherever those come from."""

from offermatch.services.catalog.questions import Queue, queue_in
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Query
from offermatch.services.review.asking import reading_as_asked
from offermatch.services.review.progress import MEASURED


def reopen_retracted(catalog: Catalog, now: float) -> None:
    """An answer that verdicts no longer bear out stops counting in the measured precision, and is asked again."""
    with queue_in(catalog) as queue:
        if not _retracted(catalog, queue):
            return
    with queue_in(catalog, locked=True) as queue:
        for each in _retracted(catalog, queue):
            each.state, each.since = "open", now
            queue.rewrite(each.question_id, [each])
            for opinion in queue.opinions(each.question_id):
                queue.withdraw(opinion)


def _retracted(catalog: Catalog, queue: Queue) -> list[Query]:
    """A verdict that lapsed, because an offer became another item, was not retracted."""
    unchanged = [each for each, *_ in reading_as_asked(catalog, queue.unbacked_samples(MEASURED))]
    verdicts = Verdicts.of(catalog)
    verdicts.recall({each.left_key for each in unchanged})
    return [each for each in unchanged if verdicts.implied(each.left_key, each.right_key) != (each.state == "same")]
