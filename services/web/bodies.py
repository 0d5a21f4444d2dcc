"""The API's JSON, in and out. Its types are msgspec's, as the messages' are, so their schemas are msgspec's too."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, Request, Response

from offermatch.services.web.problems import Problem

Shape = TypeVar("Shape")
JSON, JSON_LINES = "application/json", "application/x-ndjson"
MOST_OFFERS = 10_000

components: dict[str, Any] = {}  # of every type that `described` has seen


class Trouble(msgspec.Struct):
    """Why the request was not met."""

    detail: str


class Body:
    def __init__(self, content: bytes, media_type: str) -> None:
        self._content, self._media_type = content, media_type

    def read(self, shape: Callable[..., Shape]) -> Shape:
        if self._media_type != JSON:
            raise Problem(415, f"Send the body with `Content-Type: {JSON}`.")
        try:
            return msgspec.json.decode(self._content.removeprefix(b"\xef\xbb\xbf"), type=shape)  # type: ignore[no-any-return]
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Problem(422, f"The body cannot be read: {error}.") from None

    def offers(self) -> list[bytes]:
        """Unread, so that a bad one becomes a dead letter, and the others go on."""
        offers: Sequence[bytes | msgspec.Raw]
        if self._media_type == JSON_LINES:
            offers = [line for line in self._content.splitlines() if line.strip()]
        else:
            try:
                whole = bytes(self.read(msgspec.Raw))
            except Problem as problem:
                hint = f"For an offer on each line, send `Content-Type: {JSON_LINES}`."
                raise Problem(problem.status_code, f"{problem.detail} {hint}") from None
            offers = self.read(list[msgspec.Raw]) if whole.startswith(b"[") else [whole]
        if len(offers) > MOST_OFFERS:
            raise Problem(413, f"Send at most {MOST_OFFERS:,} offers at once.")
        return list(map(bytes, offers))


async def _body(request: Request) -> Body:
    return Body(await request.body(), request.headers.get("content-type", "").partition(";")[0].strip().lower())


Posted = Annotated[Body, Depends(_body)]


def reply(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type=JSON)


def described(gives: object, takes: object = None) -> dict[str, Any]:
    """Keywords for a route, which put both types in its OpenAPI description."""
    responses = {
        "200": {"description": "Done", **content_of(gives)},
        "4XX": {"description": "Refused", **content_of(Trouble)},
    }
    body = {"requestBody": {"required": True, **content_of(takes)}} if takes else {}
    return {"responses": responses, "openapi_extra": body}


def content_of(shape: object) -> dict[str, Any]:
    [schema], named = msgspec.json.schema_components([shape], ref_template="#/components/schemas/{name}")
    components.update(named)
    return {"content": {JSON: {"schema": schema}}}
