"""`catalog rematch`: a better model, or other rules, for offers that were matched before."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from offermatch.schemas.events import Decision
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.selecting import Selection, selected
from offermatch.services.deciding.edit_entries import EditWriter
from offermatch.services.deciding.forming import Former
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.maintenance.editing import Edit, edited
from offermatch.services.maintenance.opening import shorten_tail
from offermatch.services.matcher import Matcher

AT_ONCE = 128
_WHOLE_UP_TO = 1_024  # offers of one product


class Round(NamedTuple):
    offers: int
    decisions: list[Decision]
    new_products: set[str]


def rematch(catalog: WholeCatalog, matcher: Matcher, selection: Selection, dry_run: bool = False) -> Iterator[Round]:
    """Yields after each commit. A dry run judges every batch against the catalog as it stands."""

    def judge(keys: Sequence[str]) -> Round:
        if not dry_run:
            shorten_tail(matcher)
        return edited(matcher.catalog, partial(_judge, matcher, keys, dry_run), matcher.judge.model)

    for keys in _batches(catalog, selection):
        yield from in_parts(judge, keys)


def _batches(catalog: WholeCatalog, selection: Selection) -> Iterator[list[str]]:
    """A product's offers are judged together, so that its larger part keeps the id."""
    members: dict[str, list[str]] = {}
    for key, product_id in selected(catalog, selection):
        members.setdefault(product_id, []).append(key)
    batch: list[str] = []
    for product_id in sorted(members):
        batch += members.pop(product_id)
        while len(batch) >= AT_ONCE:
            yield batch[:_WHOLE_UP_TO]
            batch = batch[_WHOLE_UP_TO:]
    if batch:
        yield batch


def _judge(matcher: Matcher, keys: Sequence[str], dry_run: bool, edit: Edit) -> Round:
    unit = edit.unit
    unit.recall_offers(keys)
    offers = [unit.offers[key] for key in keys if key in unit.offers]
    ranking = matcher.rank(offers, edit.head, new=False)
    unit.recall_offers((), ranking.rows)
    former = Former(unit, matcher.judge, matcher.scorer, ranking.statistics, edit.announce)
    former.rematch({stored.key: row for stored, row in zip(offers, ranking.rows, strict=True)})
    EditWriter(former).log_regroupings()
    new = {product_id for product_id, product in unit.products.items() if not product.born}
    if dry_run:
        unit.finish(edit.announce)
    else:
        edit.commit(keys, ranking)
    return Round(len(offers), edit.changes.decisions, new)
