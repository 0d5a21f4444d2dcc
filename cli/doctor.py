"""The doctor command: one line for each dependency."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from typer import Exit

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.runtime.settings import Settings


def _check_kafka(settings: "Settings") -> str:
    from offermatch.streams.topics import Cluster

    if not settings.kafka:
        return "not set; `match` reads files"
    cluster = Cluster.of(settings)
    missing = cluster.missing(cluster.topics)
    return f"{settings.kafka}; " + (f"a worker will create {', '.join(missing)}" if missing else "every topic exists")


def doctor(
    model: options.Model = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Check the model and each dependency. It writes nothing, and is safe beside a running worker."""
    flags = dict(locals())
    from offermatch.services.runtime import checks
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(**flags)
    every: dict[str, Callable[[], str]] = {
        "model": partial(checks.check_model, settings),
        "encoder": partial(checks.check_encoder, settings),
        "index": partial(checks.check_index, settings),
        "catalog": partial(checks.check_catalog, settings),
        "kafka": partial(_check_kafka, settings),
    }
    failed = False
    for name, check in every.items():
        try:
            display.say(f"ok      {name:<8} {check()}")
        except OffermatchError as error:
            failed = True
            display.say(f"FAILED  {name:<8} {error}")
    raise Exit(int(failed))
