"""A matcher whose catalog and results lie in one folder."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.logs import FileSink
from offermatch.services.feeds.results import write_state
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.own_model import adopt_model, with_own_model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher

CATALOG_FILE = "catalog.db"


def catalog_of(folder: Path, settings: Settings) -> str:
    return settings.catalog or str(folder / CATALOG_FILE)


def settings_for(folder: Path, settings: Settings) -> Settings:
    return with_own_model(settings, catalog_of(folder, settings), folder)


@contextmanager
def matcher_in(folder: Path, settings: Settings) -> Iterator[Matcher]:
    if folder.is_file():
        remedy = "Name a folder for the results. If the file is a catalog, give it as --catalog."
        raise OffermatchError(f"{folder} is a file, not a folder", remedy)
    folder.mkdir(parents=True, exist_ok=True)
    loaded = LoadedModel.load(settings_for(folder, settings))
    with open_matcher(settings, catalog_of(folder, settings), loaded=loaded, adopt=False) as matcher:
        if matcher.catalog.has_read("kafka:"):
            cause = "A worker feeds this catalog, and its consumers would never see what `match` decides"
            raise OffermatchError(cause, "Send the feed with `offermatch publish`, or use another catalog.")
        adopt_model(matcher.catalog, settings, loaded.model)
        yield matcher


@contextmanager
def results_in(folder: Path, matcher: Matcher) -> Iterator[FileSink]:
    with closing(FileSink(folder)) as sink:
        try:
            yield sink
        finally:
            # Also after an error, so that the files show all that was committed.
            write_state(folder, matcher.catalog)
