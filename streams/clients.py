"""What every Kafka client shares: its settings, and errors that name their cause and hold no secret."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from offermatch.services.domain.errors import OffermatchError, Refused, Unavailable

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 10
# librdkafka logs every failed connection; the errors that matter are raised.
_DEFAULTS = {"client.id": "offermatch", "log_level": 0, "reconnect.backoff.max.ms": 2_000}
# The guarantees rest on these. The last three are other names for some of them.
_FIXED = {
    *("bootstrap.servers", "group.id", "group.protocol", "partition.assignment.strategy", "enable.auto.commit"),
    *("auto.offset.reset", "transactional.id", "enable.idempotence", "acks"),
    *("metadata.broker.list", "auto.commit.enable", "request.required.acks"),
}
_SECRET = re.compile(r"password|passphrase|secret|key\.pem|jaas|auth\.(user|token)|oauthbearer\.(config|extensions)")
_SECURITY = "Check kafka_options and kafka_password; see docs/security.md."
_DENIALS = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)


@dataclass(frozen=True)
class Clients:
    address: str
    options: Mapping[str, str] = field(default_factory=dict, repr=False, kw_only=True)  # the user's, for librdkafka
    tokens: Callable[[str], tuple[str, float]] | None = field(default=None, repr=False, kw_only=True)
    _reported: list[KafkaError] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if fixed := sorted(_FIXED & self.options.keys()):
            raise OffermatchError(f"kafka_options sets {fixed[0]}, which offermatch must set itself", "Remove it.")

    def client_config(self, defaults: Mapping[str, object] | None = None) -> dict[str, Any]:
        verbose = {"log_level": 7} if "debug" in self.options else {}
        own = {"bootstrap.servers": self.address} | ({"oauth_cb": self.tokens} if self.tokens else {})
        return {**_DEFAULTS, **verbose, **(defaults or {}), **self.options, **own}

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self.explain(error.args[0]) from None

    def explain(self, error: object) -> OffermatchError:
        code, detail = (error.code(), error.str()) if isinstance(error, KafkaError) else (None, str(error))
        detail = without_secrets(detail, self.options)
        if code == KafkaError._INVALID_ARG:
            return OffermatchError(f"Kafka's client rejects its settings: {detail}", _SECURITY)
        if _is_denial(error):
            return Refused(f"Kafka at {self.address}", detail, _SECURITY)
        if code == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return Unavailable(f"A topic of Kafka at {self.address}", detail, "Check that the topic exists.")
        return Unavailable(f"Kafka at {self.address}", detail, "Check --kafka, and that the broker is up.")

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient(self.client_config({"error_cb": self._reported.append}))

    @contextmanager
    def _asking(self) -> Iterator[AdminClient]:
        with self.explained():
            if "_admin" in vars(self):  # what a new client reports, such as a token that it cannot get, is kept
                self._admin.poll(0)
            self._reported.clear()
            try:
                yield self._admin
            except KafkaException:
                vars(self).pop("_admin", None)  # after a broker's crash, an old client can time out for good
                raise

    def _answer(self, admin: AdminClient, request: "Future[Answer]") -> Answer:
        """A request only ever times out. Why it does is reported on the side."""
        while wait([request], 0.1).not_done:
            admin.poll(0)
            if denial := next(filter(_is_denial, self._reported), None):
                raise KafkaException(denial)
        causes = [each for each in self._reported if each.code() != KafkaError._ALL_BROKERS_DOWN]
        if causes and isinstance(error := request.exception(), KafkaException) and error.args[0].code() < 0:
            raise KafkaException(causes[-1])  # a code below zero is the client's own, not a broker's answer
        return request.result()


def without_secrets(text: str, options: Mapping[str, str]) -> str:
    for name, value in options.items():
        if value and _SECRET.search(name):
            text = text.replace(value, "***")
    return text


def _is_denial(error: object) -> bool:
    if not isinstance(error, KafkaError):
        return False
    return error.code() in _DENIALS or "certificate verify failed" in error.str()
