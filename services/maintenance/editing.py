"""One commit of an operator's command: a unit of work, and the footprint that lets it commit beside workers."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np

from offermatch.services.catalog.bulk import beside_workers
from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.changes import Changes, Footprint, Head
from offermatch.services.domain.ports import Catalog

Result = TypeVar("Result")


class Edit:
    def __init__(self, catalog: Catalog, head: Head, model: str = "") -> None:
        self.catalog, self.head, self.changes = catalog, head, Changes()
        self.unit = UnitOfWork(catalog, self.changes, head)
        self.announce = Announcer(self.changes.decisions, model, datetime.now(UTC).isoformat(timespec="milliseconds"))

    def commit(self, consulted: Collection[str] = (), ranking: Ranking | None = None) -> None:
        """It rests on what the unit of work has read, on the offers and products `consulted`, and on the search."""
        unit = self.unit
        unit.finish(self.announce)
        read = {*consulted, *unit.offers, *unit.consulted()}
        profiles, floors = (ranking.profiles, ranking.floors) if ranking else ([], np.empty(0, np.float32))
        self.catalog.commit(self.changes, self.head.revision, Footprint(self.head.last_entry, read, profiles, floors))


def edited(catalog: Catalog, work: Callable[[Edit], Result], model: str = "") -> Result:
    """`work` may be given a second edit, if a worker overtakes the first."""
    return beside_workers(catalog, lambda head: work(Edit(catalog, head, model)))
