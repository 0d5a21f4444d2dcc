"""The API for people: each call with an example and its refusals, all made from the OpenAPI description."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from offermatch.services.web.bodies import JSON, Trouble, content_of
from offermatch.services.web.guard import PROBES
from offermatch.services.web.rendering import page

Schema = Mapping[str, Any]

REFUSALS = {
    "400": "The address holds a NUL.",
    "401": "A write names no reviewer, or the token is missing or wrong.",
    "403": "The request came from another site, or for another host name.",
    "404": "The catalog has no such offer, product or edit.",
    "409": "The catalog refuses it, as with a verdict that contradicts others, or a question that has been settled.",
    "413": "The body is too large.",
    "415": "The body is not sent as JSON.",
    "422": "A field or a parameter is missing or has a wrong value, or the key was sent with another request.",
    "429": "Too many wrong tokens have come from this address.",
    "503": "A server is down, or this one is about to end. Try again.",
}
# By a field's name. Where a body has the field twice, the second gets the next value.
_EXAMPLES: dict[str, tuple[object, ...]] = {
    "shop": ("volt", "gizmo"),
    "offer_id": ("v-1", "g-7"),
    "title": ("Lumora Edge 7 128 GB black",),
    "key": ("volt/v-1",),
    "q": ("lumora edge",),
}
_BY_TYPE: dict[str, object] = {"boolean": True, "integer": 1, "number": 1, "null": None, "object": {}}

router = APIRouter()


class Call(NamedTuple):
    method: str
    path: str
    described: Schema
    example: str  # a curl command


@router.get("/docs")
def docs(request: Request) -> Response:
    api, with_tokens = request.app.openapi(), request.app.state.accounts is not None
    calls = [
        Call(method, path, each, _curl(str(request.base_url).rstrip("/"), method, path, api, with_tokens))
        for method, path, each in _calls(api)
    ]
    return page(request, "api", calls=calls, schemas=api["components"]["schemas"], refusals=REFUSALS)


def describe_refusals(api: Schema) -> None:
    """In place: the statuses that each call can give."""
    for method, path, call in _calls(api):
        takes, asks = "requestBody" in call, "parameters" in call
        unlikely = {
            "404": not ("{" in path or (takes and "review" in call["tags"])),
            "409": method == "get",
            "413": not takes,
            "415": not takes,
            "422": not (takes or asks),
        }
        statuses = ["503"] if path in PROBES else [each for each in REFUSALS if not unlikely.get(each)]
        call["responses"] |= {each: {"description": REFUSALS[each], **content_of(Trouble)} for each in statuses}


def _calls(api: Schema) -> Iterator[tuple[str, str, Any]]:
    return ((method, path, call) for path, calls in api["paths"].items() for method, call in calls.items())


def _curl(address: str, method: str, path: str, api: Schema, with_tokens: bool) -> str:
    call, values = api["paths"][path][method], _Values(api["components"]["schemas"])
    given: dict[str, dict[str, object]] = {"path": {}, "query": {}, "header": {}}
    for each in call.get("parameters", ()):
        if each["required"] or each["name"] == "q":
            given[each["in"]][each["name"]] = values.of(each["schema"], each["name"])
    headers = given["header"]
    if path not in PROBES and (with_tokens or method != "get"):
        headers |= {"Authorization": "Bearer TOKEN"} if with_tokens else {"X-Reviewer": "ann"}
    last = [] if method == "get" else ["-X", method.upper()]
    if "requestBody" in call:
        headers["Content-Type"] = JSON
        last = ["-d", json.dumps(values.of(call["requestBody"]["content"][JSON]["schema"]))]
    url = f"{address}{path.format(**given['path'])}?{urlencode(given['query'])}".rstrip("?")
    flags = [part for name, value in headers.items() for part in ("-H", f"{name}: {value}")]
    return shlex.join(["curl", url, *flags, *last])


class _Values:
    """The least that a schema asks for. What only the catalog knows is a name in capitals, such as PRODUCT_ID."""

    def __init__(self, schemas: Schema) -> None:
        self._schemas, self._used = schemas, list[str]()

    def of(self, schema: Schema, name: str = "") -> object:
        if "$ref" in schema:
            return self.of(self._schemas[schema["$ref"].rpartition("/")[2]], name)
        if "anyOf" in schema:
            return self.of(next(each for each in schema["anyOf"] if each.get("type") != "null"), name)
        if "enum" in schema:
            return schema["enum"][0]
        if "properties" in schema:
            wanted = (each for each in schema["properties"] if each in schema.get("required", ()) or each == "title")
            return {each: self.of(schema["properties"][each], each) for each in wanted}
        if "items" in schema:
            return [self.of(schema["items"], name) for _ in range(max(schema.get("minItems", 1), 1))]
        known = _EXAMPLES.get(name) or (_BY_TYPE.get(schema.get("type", ""), name.upper()),)
        self._used.append(name)
        return known[(self._used.count(name) - 1) % len(known)]
