"""What a project file has beyond the settings: its shops, and paths that start from its own folder."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from offermatch.services.runtime.topic_settings import flat


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


class Shop(BaseModel, extra="forbid", frozen=True):
    """A table `[shops.NAME]` of a project file."""

    file: Annotated[list[Path], BeforeValidator(_listed), Field(min_length=1)]
    currency: str | None = None
    encoding: str | None = None
    dialect: Path | None = None
    map: Annotated[dict[str, str], BeforeValidator(flat)] = {}
    ignore: Annotated[list[str], BeforeValidator(_listed)] = []
    snapshot: bool = True


def anchored(table: dict[str, Any], folder: Path, paths: Collection[str]) -> dict[str, Any]:
    """A project's paths start from its file, so that a scheduler can run it from any folder."""

    def placed(value: object) -> object:
        if isinstance(value, list):
            return list(map(placed, value))
        is_path = isinstance(value, str) and value != "shipped" and "://" not in value
        return str(folder / Path(str(value)).expanduser()) if is_path else value

    moved = {name: placed(value) if name in paths else value for name, value in table.items()}
    if isinstance(shops := table.get("shops"), dict):
        moved["shops"] = {
            name: anchored(each, folder, ("file", "dialect")) if isinstance(each, dict) else each
            for name, each in shops.items()
        }
    return moved
