"""What the settings say of other systems' topics, and of their Schema Registry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Self

import confluent_kafka as kafka

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import FieldMapping, Unframed
from offermatch.services.runtime.settings import Settings
from offermatch.streams.registry.framing import framed_part

if TYPE_CHECKING:
    from offermatch.streams.registry.client import Registry
    from offermatch.streams.registry.unframing import Unframer


@dataclass
class Producers:
    mappings: Mapping[str, FieldMapping] = field(default_factory=dict)  # by topic
    shops: Mapping[str, str] = field(default_factory=dict)  # likewise
    ignored: Sequence[str] = ()
    registry: "Registry | None" = None
    output_schemas: str = "off"

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if settings.output_schemas != "off" and not settings.schema_registry:
            raise OffermatchError("output_schemas is set, but no Schema Registry", "Set schema_registry.")
        topics = settings.topics.items()
        return cls(
            {topic: FieldMapping(each.fields, each.currency, each.price_divisor) for topic, each in topics},
            {topic: each.shop for topic, each in topics if each.shop},
            settings.ignored_topics,
            _open_registry(settings.schema_registry, settings) if settings.schema_registry else None,
            settings.output_schemas,
        )

    def check_registry(self) -> str:
        return self.registry.check() if self.registry else "not set"

    def ignores(self, topic: str) -> bool:
        return any(fnmatchcase(topic, pattern) for pattern in self.ignored)

    def unframe(self, record: kafka.Message) -> Unframed | None:
        """None for plain JSON. Blocks for a new schema, and raises Unavailable."""
        return self._unframer(framed) if self._unframer and (framed := framed_part(record)) is not None else None

    @cached_property
    def _unframer(self) -> "Unframer | None":
        if not self.registry:
            return None
        from offermatch.streams.registry.unframing import Unframer

        return Unframer(self.registry)


def _open_registry(url: str, settings: Settings) -> "Registry":
    try:
        from offermatch.streams.registry import client, unframing  # noqa: F401  So that a missing part ends the start
    except ImportError as error:
        cause = f"schema_registry is set, but its client is not installed ({error})"
        raise OffermatchError(cause, "Run `pip install 'offermatch[registry]'`.") from None
    options = {name: value.get_secret_value() for name, value in settings.schema_registry_options.items()}
    if password := settings.secret("schema_registry_password"):
        options["basic.auth.user.info"] = password
    return client.Registry(url, options)
