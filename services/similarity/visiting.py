"""A catalog opened for searching, beside any process that owns it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from offermatch.services.catalog.visiting import VisitedCatalog
from offermatch.services.deciding.judge import Judge
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.visiting import visited_index
from offermatch.services.runtime.wiring import Expert


@dataclass(frozen=True)
class Visit:
    catalog: VisitedCatalog
    index: VectorIndex
    expert: Expert

    @property
    def judge(self) -> Judge:
        return self.expert.judge


@contextmanager
def visit(settings: Settings, location: str) -> Iterator[Visit]:
    expert = Expert.load(settings.model_copy(update={"triton": None, "images": False}))
    with (
        closing(VisitedCatalog(location, expert.model.fingerprint)) as catalog,
        visited_index(catalog, settings, expert, location) as index,
    ):
        yield Visit(catalog, index, expert)
