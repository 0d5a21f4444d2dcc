"""Why a message becomes a dead letter."""

from offermatch.schemas.events import DeadLetterCause

_JSON_TYPES = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


class BadMessage(Exception):
    def __init__(self, cause: DeadLetterCause, detail: str) -> None:
        self.cause, self.detail = cause, detail


def wrong_type(name: str, value: object, wanted: str) -> BadMessage:
    return BadMessage("wrong_type", f"{name} is {_JSON_TYPES.get(type(value), 'a number')}, not {wanted}")
