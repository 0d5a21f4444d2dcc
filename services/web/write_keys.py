"""The key that makes a second copy of a write harmless: a header in the API, and a hidden field in a form."""

import hashlib
from collections.abc import Callable
from typing import Annotated

import msgspec
from fastapi import Depends, Form, Header, Request, Response

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.review.recording import KeyReused, WriteKey, turn_of
from offermatch.services.web.bodies import JSON
from offermatch.services.web.site import Site

LONGEST_KEY = 255
_MEANING = "Any text of your own for this write. With the same key again, it is not done twice."


def _digest(request: Request, content: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode((request.scope["path"], content))).hexdigest()[:32]


async def _of_a_call(
    request: Request,
    key: Annotated[str, Header(alias="Idempotency-Key", max_length=LONGEST_KEY, description=_MEANING)] = "",
) -> WriteKey | None:
    return WriteKey(key, _digest(request, await request.body())) if key else None


async def _of_a_form(request: Request, once: Annotated[str, Form(max_length=LONGEST_KEY)] = "") -> WriteKey | None:
    """A form that is sent again with other values, after a refusal or the Back button, is another write."""
    values = [(name, str(value)) for name, value in (await request.form()).multi_items()]
    return WriteKey(_digest(request, values)) if once else None


def reply_once(site: Site, reviewer: str, key: WriteKey | None, work: Callable[[], object]) -> Response:
    """For a write of many commits, which is safe to carry on if it is cut short. Its reply is kept for a day."""
    if not key:
        return Response(msgspec.json.encode(work()), media_type=JSON)
    with turn_of(write_id := key.id_for(reviewer)):
        with edit_log(site.matcher.catalog) as log:
            kept = log.reply(write_id)
        if not kept:
            kept = key.request, msgspec.json.encode(work())
            with edit_log(site.matcher.catalog) as log:
                log.keep_reply(write_id, *kept)
    if kept[0] != key.request:
        raise KeyReused
    return Response(kept[1], media_type=JSON)


CallKey = Annotated[WriteKey | None, Depends(_of_a_call)]
FormKey = Annotated[WriteKey | None, Depends(_of_a_form)]
