"""Every setting. A flag outranks an `OFFERMATCH_*` variable, which outranks the TOML file."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from offermatch.services.attributes.rules import Effect
from offermatch.services.domain.errors import OffermatchError

DEFAULT_FILE = Path("offermatch.toml")
_HOST_PORT = r"[^\s/,]+:\d{1,5}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OFFERMATCH_", env_ignore_empty=True, frozen=True)

    kafka: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}(,{_HOST_PORT})*$", description="HOST:PORT")] = None
    triton: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}$", description="HOST:PORT")] = None
    milvus: Annotated[str | None, Field(pattern=r"^https?://\S+$", description="http://HOST:PORT")] = None
    catalog: str | None = None
    model: Path | None = None
    policy: Literal["careful", "best-guess"] = "careful"
    topic_prefix: Annotated[str, Field(pattern=r"^[\w.-]*$", description="letters, digits, dots, dashes")] = (
        "offermatch."
    )
    partitions: Annotated[int, Field(ge=1)] = 6
    batch_size: Annotated[int, Field(ge=1, le=4_096)] = 512
    batch_wait: Annotated[float, Field(gt=0, le=10)] = 0.05
    metrics: Annotated[str, Field(pattern=rf"^({_HOST_PORT}|off)$", description="HOST:PORT or off")] = "127.0.0.1:9464"
    vocabulary: list[Path] = []
    rates: Path | None = None
    rules: dict[str, Effect] = {}
    category_rules: dict[str, dict[str, Effect]] = {}


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    _refuse_misspelled_variables()
    path = config or os.environ.get("OFFERMATCH_CONFIG") or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    given: dict[str, Any] = {name: value for name, value in flags.items() if value not in (None, [])}
    try:
        return Settings(**(_read(Path(path)) if path else {}) | EnvSettingsSource(Settings)() | given)
    except SettingsError as error:
        raise OffermatchError(f"A variable cannot be read: {error}", "Write lists and tables as JSON.") from None
    except ValidationError as error:
        # The value is left out, because a URL can hold a password.
        first = error.errors()[0]
        name = str(first["loc"][0])
        if name not in Settings.model_fields:
            raise OffermatchError(f"{path} has the unknown setting {name}", "See docs/settings.md.") from None
        form = Settings.model_fields[name].description
        raise OffermatchError(
            f"The setting {name} is not valid", f"Write it as {form}." if form else f"{first['msg']}."
        ) from None


def _refuse_misspelled_variables() -> None:
    """Only near misses: Kubernetes makes variables of its own for a service that is named offermatch."""
    known = [name.upper() for name in (*Settings.model_fields, "config")]
    for variable in os.environ:
        name = variable.removeprefix("OFFERMATCH_")
        if name != variable and name.upper() not in known and (meant := difflib.get_close_matches(name, known, 1, 0.8)):
            raise OffermatchError(f"The variable {variable} is unknown", f"Did you mean OFFERMATCH_{meant[0]}?")


def _read(path: Path) -> dict[str, Any]:
    try:
        return {name.replace("-", "_"): value for name, value in tomllib.loads(path.read_text("utf-8-sig")).items()}
    except (OSError, ValueError) as error:
        raise OffermatchError(f"The settings file {path} cannot be read: {error}", "Give a TOML file.") from None
