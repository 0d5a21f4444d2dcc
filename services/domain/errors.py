"""Errors that mean something to the caller."""

from typing import Literal

Server = Literal["kafka", "registry", "triton", "milvus", "postgres", "sqlite", "index", "other"]

# By how a dependency's name starts. The rest of it is an address, which no label may hold.
_SERVERS: dict[tuple[str, ...], Server] = {
    ("Kafka", "The relay"): "kafka",
    ("The Schema Registry",): "registry",
    ("Triton", "The encoder"): "triton",
    ("Milvus",): "milvus",
    ("The catalog postgres://", "The catalog postgresql://", "The catalog postgresql+"): "postgres",
    ("The catalog",): "sqlite",
    ("The index",): "index",
}


class OffermatchError(Exception):
    """Something that the user can mend. Commands print it without a traceback."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"


class EditRefused(OffermatchError):
    """A reviewer's step was not taken, and nothing has changed."""


class Unavailable(OffermatchError):
    """A dependency is down or behind. The same call is safe to make again."""

    def __init__(self, dependency: str, detail: object, remedy: str) -> None:
        first_line = str(detail).strip().partition("\n")[0]
        super().__init__(f"{dependency} is unavailable: {first_line}", remedy)
        self.dependency = dependency

    @property
    def server(self) -> Server:
        return next((server for starts, server in _SERVERS.items() if self.dependency.startswith(starts)), "other")


class Refused(Unavailable):
    """A server answers, but turns this client down. It ends a start; a running worker waits for it to be mended."""


class Rejected(OffermatchError):
    """A server finds a request invalid. That is no outage: the same call would fail again, so it ends a worker."""

    def __init__(self, dependency: str, detail: object, remedy: str) -> None:
        super().__init__(f"{dependency} rejects a request: {' '.join(str(detail).split())}", remedy)


class Overtaken(Exception):
    """The catalog changed after it was read. Nothing was written: read it again and decide again."""
