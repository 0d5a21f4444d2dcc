"""The doctor command: one line for each dependency."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from offermatch.cli import display, options
from offermatch.cli.repairing import location_of
from offermatch.cli.streaming import WORKER_CATALOG
from offermatch.services.domain.errors import OffermatchError, Unavailable

if TYPE_CHECKING:
    from offermatch.services.runtime.settings import Settings


def _check_kafka(settings: "Settings") -> str:
    if not settings.kafka:
        return "not set; `match` reads files"
    from offermatch.streams.topics import Cluster

    cluster = Cluster.of(settings)
    missing = cluster.missing(cluster.topics)
    if missing and cluster.members():
        cause = f"Workers are running, but {', '.join(missing)} is missing"
        raise OffermatchError(cause, "Run `offermatch catalog republish`, or restart them if it is the offers' topic.")
    return f"{settings.kafka}; " + (f"a worker will create {', '.join(missing)}" if missing else "every topic exists")


def _check_consumers(settings: "Settings", catalog: str) -> str:
    from offermatch.services.operations.checks import check_consumers
    from offermatch.streams.output import highest_sent
    from offermatch.streams.topics import Cluster

    return check_consumers(catalog, highest_sent(Cluster.of(settings)))


def _check_inputs(settings: "Settings") -> str:
    from offermatch.streams.inputs import check_inputs
    from offermatch.streams.topics import Cluster

    return check_inputs(Cluster.of(settings), settings.catalog or WORKER_CATALOG)


def _check_rights(settings: "Settings") -> str:
    from offermatch.streams.rights import check_rights
    from offermatch.streams.topics import Cluster

    return check_rights(Cluster.of(settings))


def _check_registry(settings: "Settings") -> str:
    from offermatch.streams.producers import Producers

    return Producers.of(settings).check_registry()


def _check_mapped_topics(settings: "Settings") -> str:
    from offermatch.streams.mapped_topics import check_mapped_topics
    from offermatch.streams.topics import Cluster

    return check_mapped_topics(Cluster.of(settings))


def _passes(name: str, check: Callable[[], str]) -> bool:
    try:
        display.say(f"ok      {name:<8} {check()}")
    except OffermatchError as error:
        display.say(f"FAILED  {name:<8} {error}")
        return False
    return True


def doctor(
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Check the model, each server and this user's rights. It changes nothing, and is safe beside workers."""
    flags = dict(locals())
    from offermatch.services.operations import checks
    from offermatch.services.runtime.own_model import with_own_model
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(**flags)
    # A project has no catalog before its first run, and a worker never uses the project's.
    if settings.catalog or (settings.shops and not settings.kafka and Path(location_of(settings)).is_file()):
        settings = settings.model_copy(update={"catalog": location_of(settings)})

    def check_model() -> str:
        nonlocal settings
        with suppress(Unavailable):  # the catalog's own check says so
            settings = with_own_model(settings, settings.catalog) if settings.catalog else settings
        return checks.check_model(settings)

    passed = {"model": _passes("model", check_model)}
    every: dict[str, Callable[[], str]] = {
        "encoder": partial(checks.check_encoder, settings),
        "index": partial(checks.check_index, settings),
        "catalog": partial(checks.check_catalog, settings),
        "kafka": partial(_check_kafka, settings),
    }
    if settings.images:
        every["pictures"] = partial(checks.check_pictures, settings)
    if settings.schema_registry:
        every["registry"] = partial(_check_registry, settings)
    passed |= {name: _passes(name, check) for name, check in every.items()}
    if settings.triton and passed["encoder"] and passed.get("pictures", True):
        passed["devices"] = _passes("devices", partial(checks.check_devices, settings))
    if settings.milvus and passed["model"] and passed["index"] and passed["catalog"]:
        passed["search"] = _passes("search", partial(checks.check_search, settings))
    if settings.kafka and passed["kafka"]:
        passed["rights"] = _passes("rights", partial(_check_rights, settings))
    if settings.kafka and settings.topics and passed["kafka"] and passed.get("registry", True):
        passed["topics"] = _passes("topics", partial(_check_mapped_topics, settings))
    if settings.kafka and passed["kafka"] and passed["catalog"]:
        passed["input"] = _passes("input", partial(_check_inputs, settings))
        if settings.catalog:
            passed["events"] = _passes("events", partial(_check_consumers, settings, settings.catalog))
    raise Exit(int(not all(passed.values())))
