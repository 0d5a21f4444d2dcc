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
    """A field's docstring is its line in docs/settings.md. Its `description` is the form that an error asks for."""

    model_config = SettingsConfigDict(env_prefix="OFFERMATCH_", env_ignore_empty=True, frozen=True)

    policy: Literal["careful", "best-guess"] = "careful"
    """`careful` leaves doubtful offers for review, and `best-guess` never asks."""
    model: Path | None = None
    """A model folder, or `shipped`. Unset, it is [the catalog's model](catalogs.md#the-catalogs-model)."""
    closed: bool | None = None
    """Match offers to [imported products only](catalogs.md#a-closed-catalog). Unset, the catalog stays as it is."""
    rules: dict[str, Effect] = {}
    """[What each difference means](attributes.md#differences): `separates`, `doubts` or `ignored`."""
    category_rules: dict[str, dict[str, Effect]] = {}
    """A table of rules for each category. The letter case of a category does not matter."""
    vocabulary: list[Path] = []
    """A list of [vocabulary files](attributes.md#vocabularies)."""
    rates: Path | None = None
    """A file of [exchange rates](attributes.md#prices)."""
    price_history_days: Annotated[int | None, Field(ge=0, le=36_500)] = None
    """How long the catalog keeps [past prices](catalogs.md#price-history). A new catalog keeps them for 90 days."""
    batch_size: Annotated[int, Field(ge=1, le=4_096)] = 512
    """The most messages in a batch, up to 4,096. Unless it is set, `match` and the Python API grow them from 256."""

    shops: dict[str, Shop] = {}
    """The shops of a [project](project.md), each with its files."""
    out: Path = Path("results")
    """The folder of a project's catalog and results."""
    reference: str | None = None
    """Your own shop, for a project's [price comparison](comparison.md)."""

    catalog: Annotated[str | None, Field(repr=False)] = None
    """A path, or `postgresql://USER@HOST/NAME`. Unset, it is an SQLite file."""
    kafka: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}(,{_HOST_PORT})*$", description="HOST:PORT")] = None
    """The brokers, as `HOST:PORT`, separated by commas."""
    triton: Annotated[str | None, Field(pattern=rf"^{_HOST_PORT}$", description="HOST:PORT")] = None
    """`HOST:PORT` of Triton's gRPC service. Unset, the networks run in the process."""
    milvus: Annotated[str | None, Field(pattern=_URL, description="http://HOST:PORT", repr=False)] = None
    """`http://HOST:PORT`, or `https://` for TLS. Unset, the index is in the process."""
    topic_prefix: Annotated[str, Field(pattern=r"^[\w.-]*$", description="letters, digits, dots, dashes")] = (
        "offermatch."
    )
    """The start of the names of the topics, of the group `worker` and of the transactional id `relay`."""
    partitions: Annotated[int, Field(ge=1)] = 6
    """The partitions of each topic that offermatch creates. Replication is the broker's default."""
    batch_wait: Annotated[float, Field(gt=0, le=10)] = 0.05
    """Seconds that a worker waits for a batch to fill."""
    metrics: Annotated[str, Field(pattern=rf"^({_HOST_PORT}|off)$", description="HOST:PORT or off")] = "127.0.0.1:9464"
    """Where a worker serves [metrics and probes](metrics.md), or `off`."""
    log_format: Literal["text", "json"] = "text"
    """Logs are written as `text` or as `json`."""

    kafka_options: Annotated[dict[str, SecretStr], BeforeValidator(flat)] = {}
    """A table of librdkafka settings for every Kafka client. See [secured servers](security.md#secured-servers)."""
    kafka_password: SecretStr | None = None
    """Kafka's `sasl.password`."""
    kafka_password_file: FilePath | None = None
    """A file that holds that password."""
    kafka_token_file: FilePath | None = None
    """A file with a [token](security.md#kafka-tokens) that another program renews."""
    kafka_aws_region: Annotated[
        str | None, Field(pattern=r"^[a-z0-9-]+$", description="a region, such as eu-west-1")
    ] = None
    """The region in which to log in to Amazon MSK with IAM."""
    milvus_token: SecretStr | None = None
    """`USER:PASSWORD`, or an API key."""
    milvus_token_file: FilePath | None = None
    """A file that holds that token."""
    milvus_ca: FilePath | None = None
    """The PEM certificate of the authority to trust. Unset, gRPC's public roots are trusted."""
    triton_tls: bool = False
    """Use TLS for Triton. Each of the next three settings turns it on too."""
    triton_ca: FilePath | None = None
    """As `milvus_ca`, for Triton."""
    triton_certificate: FilePath | None = None
    """This client's PEM certificate, if Triton asks for one."""
    triton_key: FilePath | None = None
    """The key of that certificate."""

    topics: dict[Annotated[str, Field(pattern=_TOPIC)], TopicSettings] = {}
    """A [mapping](producers.md#a-topics-mapping) for each topic that has its own columns."""
    ignored_topics: list[str] = []
    """Whole names of topics not to read, in which `*` stands for any text."""
    schema_registry: Annotated[str | None, Field(pattern=_URLS, description="http://HOST:PORT, with no user")] = None
    """The URL of a [Schema Registry](producers.md#schema-registry), or several separated by commas."""
    schema_registry_options: Annotated[dict[str, SecretStr], BeforeValidator(flat)] = {}
    """A table for Confluent's Python client, with keys such as `ssl.ca.location` or `bearer.auth.token`."""
    schema_registry_password: SecretStr | None = None
    """`USER:PASSWORD`, or an API key and its secret."""
    schema_registry_password_file: FilePath | None = None
    """A file that holds that password."""
    output_schemas: Literal["off", "registered", "framed"] = "off"
    """`registered` or `framed` [registers the output's schemas](producers.md#output-schemas)."""

    listen_host: str = "127.0.0.1"
    """The address that [`serve`](serving.md) listens on."""
    listen_port: Annotated[int, Field(ge=0, le=65_535)] = 8000
    """The port that `serve` listens on."""
    reviewers: FilePath | None = None
    """The file of [reviewers' tokens](security.md), which any address but loopback needs."""
    opinions: Annotated[int, Field(ge=1, le=9)] = 1
    """The most reviewers who [get each question](review.md#the-queue)."""
    lease_seconds: Annotated[float, Field(gt=0)] = 300
    """How long a question is reserved for its reviewer."""
    show_pictures: bool = True
    """Whether reviewers' browsers load pictures from the shops."""
    picture_folder: DirectoryPath | None = None
    """The folder that holds a feed's local pictures. Reviewers can then see every picture in it."""

    llm_url: Annotated[
        str | None, Field(pattern=r"^https?://[^\s@?#/]+(/[^\s?#]*)?$", description="http://HOST:PORT/v1")
    ] = None
    """The base URL of a [language model's](model-reviewer.md) API. `/chat/completions` is added to it."""
    llm_model: Annotated[
        str | None, Field(pattern=r"^[!-~]{1,200}$", description="up to 200 ASCII characters, no spaces")
    ] = None
    """The language model's name on that server. Its exam and its answers are stored under this name."""
    llm_key: SecretStr | None = None
    """The API key, which is sent as a bearer token."""
    llm_key_file: FilePath | None = None
    """A file that holds that key."""
    llm_precision: Annotated[float, Field(gt=0, le=1)] = 0.95
    """The share of the language model's matches that must be right."""
    llm_down_to: Annotated[float | None, Field(gt=0, lt=1)] = None
    """After the queue, also ask about all pairs that are at least this likely."""
    llm_parallel: Annotated[int, Field(ge=1, le=256)] = 4
    """How many requests run at once."""
    llm_timeout: Annotated[float, Field(gt=0, le=3_600)] = 120
    """Seconds that one request may take."""
    llm_options: dict[str, JsonValue] = {}
    """Fields to add or replace in each request, such as `{ temperature = 1, reasoning_effort = "low" }`."""

    images: bool = False
    """Fetch the offers' [pictures](pictures.md), and match with them too."""
    image_network: str | None = None
    """A Hugging Face name, a folder or `none`. Unset, it is the model's own, or `google/siglip2-base-patch16-224`."""
    image_allow: Annotated[list[IPvAnyNetwork], Field(description="addresses or networks, such as 10.1.0.0/16")] = []
    """Private networks that picture links may point to, such as `10.1.0.0/16`."""
    image_cache: Path | None = None
    """The folder for prepared networks, hashes and embeddings. Unset, it is `~/.cache/offermatch`."""
    image_timeout: Annotated[float, Field(gt=0, le=300)] = 10.0
    """Seconds that one download may take, redirects included."""
    image_connections: Annotated[int, Field(ge=1, le=32)] = 4
    """How many downloads each process makes from one host at once."""
    image_wait: Annotated[float, Field(ge=0, le=10)] = 0.25
    """Seconds that a worker's batch waits for its pictures."""

    def secret(self, name: Secret) -> str:
        """Given itself, or as the content of `NAME_file`; empty if neither."""
        given, file = getattr(self, name, None), getattr(self, f"{name}_file")
        if given and file:
            raise OffermatchError(f"Both {name} and {name}_file are set", "Remove one of the two.")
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
            if first["type"] == "extra_forbidden" and isinstance(first["input"], dict):
                form = '[topics."NAME"], with quotes around the whole name, and the keys in docs/producers.md'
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
