"""The edit log as people read it, and a product's history: its edits beside the matcher's decisions."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.catalog.history import Happening
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.ports import Catalog

SHOWN = 40
TRACED = 20  # edits, in which to look for where a merged product's offers went


class Entry(NamedTuple):
    at: str  # ISO 8601 in UTC, to the second
    edit: Edit
    undoes: Edit | None
    undone_by: Edit | None


class Decided(NamedTuple):
    at: str
    key: str
    happening: Happening


def second_of(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


def entries(catalog: Catalog, edits: Sequence[Edit]) -> list[Entry]:
    with edit_log(catalog) as log:
        related = log.named({own for each in edits for own in (each.undoes, each.undone_by) if own})
    return [
        Entry(second_of(each.at), each, related.get(each.undoes or ""), related.get(each.undone_by or ""))
        for each in edits
    ]


def entry_named(catalog: Catalog, edit_id: str) -> Entry | None:
    """Of the edit that a page follows, for its notice."""
    with edit_log(catalog) as log:
        found = log.named([edit_id] if edit_id else [])
    return entries(catalog, [found[edit_id]])[0] if found else None


def history_of(catalog: Catalog, product_id: str, pasts: dict[str, list[Happening]]) -> list[Entry | Decided]:
    """The latest first. Its edits are all shown, up to a limit, however many decisions have come since."""
    with edit_log(catalog) as log:
        edits = log.about([product_id, *pasts], 0, SHOWN)
    decided = sorted(_uncaused(pasts, edits), key=lambda each: each.at, reverse=True)[:SHOWN]
    both: list[Entry | Decided] = [*entries(catalog, edits), *decided]
    return sorted(both, key=lambda each: each.at, reverse=True)


def home_of(catalog: Catalog, product_id: str) -> str | None:
    """Where the offers are now that an edit last took from this product. An undo gives them a new id."""
    with edit_log(catalog) as log:
        edits = log.about([product_id], 0, TRACED)
    moved = ([key for move in each.moves if move.source == product_id for key in move.keys] for each in edits)
    keys = next((own for each, own in zip(edits, moved, strict=True) if own and each.action != "regroup"), [])
    homes = Counter(each.product_id for each in catalog.offers(keys).values())
    return next((each for each, _ in homes.most_common(1)), None)


def _uncaused(pasts: dict[str, list[Happening]], edits: Sequence[Edit]) -> Iterator[Decided]:
    """The decisions that no edit accounts for. An edit has the very time of its decisions."""
    moved = {(second_of(each.at), move.source) for each in edits for move in each.moves}
    named = {(second_of(each.at), key) for each in edits for key in each.offers}
    for key, history in pasts.items():
        for each in history:
            closed_review = each.outcome == "updated" and (each.at, key) in named
            if not (closed_review or (each.at, each.previous_product_id) in moved):
                yield Decided(each.at, key, each)
