"""A repair that matches does so as the workers do, unless it is told otherwise."""

from collections.abc import Collection
from contextlib import closing

from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings

# The settings that change what matches, each with how to ask for its default. The catalog keeps the model itself.
_DECISIVE = {
    "rules": "rules = {}",
    "category_rules": "category_rules = {}",
    "vocabulary": "vocabulary = []",
}


def note_worker_settings(settings: Settings, location: str) -> None:
    own = [name for name in _DECISIVE if getattr(settings, name)]
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        catalog.set_state(regime=" ".join([settings.policy, *own]))


def like_the_workers(settings: Settings, location: str) -> Settings:
    """With their policy, if none is named."""
    with closing(WholeCatalog.existing(location, guest=True)) as catalog:
        require_theirs(_DECISIVE, settings, catalog)
        policy, *_ = (catalog.state().regime or settings.policy).split()
    return settings if "policy" in settings.model_fields_set else settings.model_copy(update={"policy": policy})


def require_theirs(names: Collection[str], settings: Settings, catalog: WholeCatalog) -> None:
    """Raises if a default would stand in for one of these settings of the workers."""
    own = (catalog.state().regime or "").split()
    if lacking := [name for name in names if name in own and name not in settings.model_fields_set]:
        raise OffermatchError(
            f"The workers match with their own {' and '.join(lacking)}, which this command was not given",
            f"Give it the workers' settings. For the defaults, set {'; '.join(map(_DECISIVE.__getitem__, lacking))}",
        )
