"""Confluent's client, with errors that tell an outage from a fault of one message."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.common.serde import SchemaId
from confluent_kafka.schema_registry.error import SchemaRegistryError

from offermatch.schemas.generate import FOLDER
from offermatch.services.domain.changes import Topic
from offermatch.services.domain.errors import OffermatchError, Refused, Unavailable
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.streams.clients import TIMEOUT_SECONDS, without_secrets

_DEFAULTS = {"timeout": TIMEOUT_SECONDS, "max.retries": 0}  # the worker itself retries, and says that it waits
_NUMBERS = ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms", "cache.capacity")
_NOT_FOUND = (40401, 40402, 40403)  # subject, version, schema. A bare 404 is a wrong address
_SERIALIZED = "serialized"  # Protobuf as a descriptor, since Python cannot parse its text
_SECURITY = "Check schema_registry_options and schema_registry_password; see docs/producers.md."


class Registry:
    """Every method blocks, and raises Unavailable."""

    def __init__(self, url: str, options: Mapping[str, str]) -> None:
        self.name, self._url, self._options = f"The Schema Registry at {url}", url, options
        try:
            given: dict[str, Any] = {name: int(value) if name in _NUMBERS else value for name, value in options.items()}
            self._client = SchemaRegistryClient(_DEFAULTS | given | {"url": url})
        except (ValueError, TypeError, OSError) as error:
            detail = without_secrets(str(error), options)
            raise OffermatchError(f"The Schema Registry's client rejects its settings: {detail}", _SECURITY) from None

    def schema(self, schema_id: SchemaId) -> Schema:
        with self._asking(f"schema {schema_id.guid or schema_id.id}"):
            if schema_id.id is None:
                return self._client.get_schema_by_guid(str(schema_id.guid), _SERIALIZED)
            return self._client.get_schema(schema_id.id, fmt=_SERIALIZED)

    def references(self, schema: Schema, found: dict[str, str] | None = None) -> dict[str, str]:
        """The text of each schema that it needs, by name. Each comes after those that it needs itself."""
        found = {} if found is None else found
        for each in schema.references or ():
            if each.name not in found:
                with self._asking(f"version {each.version} of {each.subject}"):
                    needed = self._client.get_version(str(each.subject), each.version or 0, True, _SERIALIZED).schema
                self.references(needed, found)
                found[str(each.name)] = needed.schema_str or ""
        return found

    def register(self, topic: str, kind: Topic) -> int:
        """A schema that is there already keeps its id."""
        text = (FOLDER / f"{kind.removesuffix('s')}.schema.json").read_text("utf-8")
        with self._asking():
            return self._client.register_schema(f"{topic}-value", Schema(text, "JSON"))

    def check(self) -> str:
        with self._asking():
            return f"{self._url}; {len(self._client.get_subjects()):,} subjects"

    @contextmanager
    def _asking(self, wanted: str | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # of whichever HTTP library this release of the client uses
            detail = without_secrets(str(error) or type(error).__name__, self._options)
            status = error.http_status_code if isinstance(error, SchemaRegistryError) else None
            if wanted and isinstance(error, SchemaRegistryError) and error.error_code in _NOT_FOUND:
                raise BadMessage("bad_value", f"the Schema Registry has no {wanted}") from None
            if status in (401, 403) or "CERTIFICATE_VERIFY_FAILED" in detail:
                raise Refused(self.name, detail, _SECURITY) from None
            if status in (409, 422) and not wanted:
                raise Refused(self.name, detail, "Set that subject's compatibility to NONE, or delete it.") from None
            raise Unavailable(self.name, detail, "Check schema_registry, and that the registry is up.") from None
