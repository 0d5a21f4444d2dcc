"""Every setting. A flag outranks an `OFFERMATCH_*` variable, which outranks the TOML file."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    IPvAnyNetwork,
    JsonValue,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from offermatch.services.attributes.rules import Effect
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.project_settings import Shop, anchored
from offermatch.services.runtime.topic_settings import TopicSettings, flat

DEFAULT_FILE = Path("offermatch.toml")
_HOST_PORT = r"[^\s/,@]+:\d{1,5}"
# Strict, because the pieces of a password with a stray / or @ would be shown as a host's name.
_URL = r"^https?://([^\s/?#@]+@)?([^\s/?#@:]+|\[[\w:.]+\])(:\d{1,5})?(/[^\s@]*)?$"
_URLS = r"^https?://[^\s@,]+(,https?://[^\s@,]+)*$"
_TOPIC = r"^[A-Za-z0-9._-]{1,249}$"

Secret = Literal["kafka_password", "kafka_token", "schema_registry_password", "milvus_token", "llm_key"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OFFERMATCH_", env_ignore_empty=True, frozen=True)

    kafka: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}(,{_HOST_PORT})*$", description="HOST:PORT")] = None
    triton: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}$", description="HOST:PORT")] = None
    milvus: Annotated[str | None, Field(pattern=_URL, description="http://HOST:PORT", repr=False)] = None
    catalog: Annotated[str | None, Field(repr=False)] = None
    kafka_options: Annotated[dict[str, SecretStr], BeforeValidator(flat)] = {}
    kafka_password: SecretStr | None = None
    kafka_password_file: FilePath | None = None
    kafka_token_file: FilePath | None = None
    kafka_aws_region: Annotated[
        str | None, Field(pattern=r"^[a-z0-9-]+$", description="a region, such as eu-west-1")
    ] = None
    schema_registry: Annotated[str | None, Field(pattern=_URLS, description="http://HOST:PORT, with no user")] = None
    schema_registry_options: Annotated[dict[str, SecretStr], BeforeValidator(flat)] = {}
    schema_registry_password: SecretStr | None = None
    schema_registry_password_file: FilePath | None = None
    output_schemas: Literal["off", "registered", "framed"] = "off"
    topics: dict[Annotated[str, Field(pattern=_TOPIC)], TopicSettings] = {}
    ignored_topics: list[str] = []
    milvus_token: SecretStr | None = None
    milvus_token_file: FilePath | None = None
    milvus_ca: FilePath | None = None
    triton_tls: bool = False
    triton_ca: FilePath | None = None
    triton_certificate: FilePath | None = None
    triton_key: FilePath | None = None
    model: Path | None = None
    policy: Literal["careful", "best-guess"] = "careful"
    closed: bool | None = None  # None leaves the catalog as it is
    topic_prefix: Annotated[str, Field(pattern=r"^[\w.-]*$", description="letters, digits, dots, dashes")] = (
        "offermatch."
    )
    partitions: Annotated[int, Field(ge=1)] = 6
    batch_size: Annotated[int, Field(ge=1, le=4_096)] = 512
    batch_wait: Annotated[float, Field(gt=0, le=10)] = 0.05
    metrics: Annotated[str, Field(pattern=rf"^({_HOST_PORT}|off)$", description="HOST:PORT or off")] = "127.0.0.1:9464"
    listen_host: str = "127.0.0.1"
    listen_port: Annotated[int, Field(ge=0, le=65_535)] = 8000
    reviewers: FilePath | None = None
    opinions: Annotated[int, Field(ge=1, le=9)] = 1
    lease_seconds: Annotated[float, Field(gt=0)] = 300
    llm_url: Annotated[
        str | None, Field(pattern=r"^https?://[^\s@?#/]+(/[^\s?#]*)?$", description="http://HOST:PORT/v1")
    ] = None
    llm_model: Annotated[
        str | None, Field(pattern=r"^[!-~]{1,200}$", description="up to 200 ASCII characters, no spaces")
    ] = None
    llm_key: SecretStr | None = None
    llm_key_file: FilePath | None = None
    llm_precision: Annotated[float, Field(gt=0, le=1)] = 0.95
    llm_down_to: Annotated[float | None, Field(gt=0, lt=1)] = None
    llm_parallel: Annotated[int, Field(ge=1, le=256)] = 4
    llm_timeout: Annotated[float, Field(gt=0, le=3_600)] = 120
    llm_options: dict[str, JsonValue] = {}
    show_pictures: bool = True
    picture_folder: DirectoryPath | None = None
    log_format: Literal["text", "json"] = "text"
    images: bool = False
    image_network: str | None = None
    image_allow: Annotated[list[IPvAnyNetwork], Field(description="addresses or networks, such as 10.1.0.0/16")] = []
    image_cache: Path | None = None
    image_timeout: Annotated[float, Field(gt=0, le=300)] = 10.0
    image_connections: Annotated[int, Field(ge=1, le=32)] = 4
    image_wait: Annotated[float, Field(ge=0, le=10)] = 0.25
    vocabulary: list[Path] = []
    rates: Path | None = None
    price_history_days: Annotated[int | None, Field(ge=0, le=36_500)] = None
    rules: dict[str, Effect] = {}
    category_rules: dict[str, dict[str, Effect]] = {}
    shops: dict[str, Shop] = {}
    out: Path = Path("results")  # this and the next are a project's
    reference: str | None = None

    def secret(self, name: Secret) -> str:
        """Given itself, or as the content of `NAME_file`; empty if neither."""
        given, file = getattr(self, name, None), getattr(self, f"{name}_file")
        if given and file:
            raise OffermatchError(f"Both {name} and {name}_file are set", "Keep one.")
        try:
            return str(file.read_text("utf-8-sig").rstrip("\n") if file else given.get_secret_value() if given else "")
        except (OSError, UnicodeError):
            raise OffermatchError(f"{name}_file cannot be read as text", "Check it, and its permissions.") from None


_PATHS = {"catalog", *(name for name, each in Settings.model_fields.items() if "Path" in str(each.annotation))}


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
        if name == "shops":
            cause = f"The setting {'.'.join(map(str, first['loc']))} is not valid"
            raise OffermatchError(cause, f"{first['msg']}. See docs/project.md.") from None
        form = Settings.model_fields[name].description
        if name == "topics":
            name = " > ".join(map(str, first["loc"]))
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
        table = {name.replace("-", "_"): value for name, value in tomllib.loads(path.read_text("utf-8-sig")).items()}
    except (OSError, ValueError) as error:
        raise OffermatchError(f"The settings file {path} cannot be read: {error}", "Give a TOML file.") from None
    return anchored({"out": "results"} | table, path.parent, _PATHS) if "shops" in table else table
