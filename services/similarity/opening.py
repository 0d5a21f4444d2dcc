"""A catalog opened for searching, beside any process that owns it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.clustering.judge import Judge
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.runtime.guest_index import guest_index
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel


@dataclass(frozen=True)
class Visit:
    catalog: GuestCatalog
    index: VectorIndex
    loaded: LoadedModel

    @property
    def judge(self) -> Judge:
        return self.loaded.judge


@contextmanager
def visit(settings: Settings, location: str) -> Iterator[Visit]:
    settings = with_own_model(settings, location)
    loaded = LoadedModel.load(settings.model_copy(update={"triton": None, "images": False}))
    with (
        closing(GuestCatalog(location, loaded.model.fingerprint)) as catalog,
        guest_index(catalog, settings, loaded, location) as index,
    ):
        yield Visit(catalog, index, loaded)
