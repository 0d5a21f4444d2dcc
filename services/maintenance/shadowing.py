"""A shadow run: what matching would do to a catalog, which stays as it is."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.copying import copy_catalog
from offermatch.services.catalog.snapshot import snapshot_of
from offermatch.services.catalog.views import in_order
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.results import write_whole
from offermatch.services.maintenance.reindexing import reindex
from offermatch.services.maintenance.worker_settings import like_the_workers
from offermatch.services.pipeline.folder import CATALOG_FILE
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.own_model import copy_of, log, with_own_model
from offermatch.services.runtime.settings import Settings


@contextmanager
def shadow_of(
    original: str, folder: Path, settings: Settings, progress: Callable[[str], None] = lambda _: None
) -> Iterator[Settings]:
    """Settings that match into `folder` against a scratch snapshot of the catalog at a path or URL, or in a folder."""
    location = str(Path(original, CATALOG_FILE)) if Path(original).is_dir() else original
    if folder.exists() and any(folder.iterdir()):
        raise OffermatchError(f"{folder} is not empty", "Give a shadow run a new folder for its results.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".shadow-") as scratch:  # the system's may be in memory
        copy = str(Path(scratch, CATALOG_FILE))
        progress("taking a snapshot of the catalog")
        copy_catalog(location, Path(copy))
        # The snapshot has the original's id, and so would write to its collection in Milvus.
        settings = with_own_model(settings, location).model_copy(update={"catalog": copy, "milvus": None})
        settings = like_the_workers(settings, copy)
        _move_to_model(copy, settings, progress)
        yield settings
        _mark_imports(copy, folder / "assignments.jsonl")


def _move_to_model(location: str, settings: Settings, progress: Callable[[str], None]) -> None:
    """Without the usual word that the catalog's model has changed, which would be taken for the original's."""
    model = Model.load(settings.model)
    with closing(WholeCatalog.existing(location)) as catalog:
        if catalog.state().encoder in (None, model.fingerprint):
            catalog.keep_model(copy_of(model), replace=True)
            return
    log.disabled = True
    try:
        reindex(settings.model_copy(update={"model": model.folder}), location, progress=progress)
    finally:
        log.disabled = False


def _mark_imports(location: str, path: Path) -> None:
    """`evaluate` knows imported offers from the decision log, and a shadow run's starts with the run."""
    offers, names = in_order("offers"), ("shop", "offer_id", "product_id", "outcome")
    query = offers.with_only_columns(*(offers.selected_columns[name] for name in (*names, "imported")))
    with closing(WholeCatalog.existing(location)) as catalog, snapshot_of(catalog.database) as connection:
        write_whole(
            path,
            (
                dict(zip(names, cells, strict=True)) | ({"placement": "confirmed"} if imported else {})
                for *cells, imported in connection.execute(query)
            ),
        )
