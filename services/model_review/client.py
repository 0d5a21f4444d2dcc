"""An OpenAI-compatible chat server, called from several threads."""

import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from offermatch.services.domain.errors import OffermatchError, Rejected, Unavailable
from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.model_review.prompt import request_body
from offermatch.services.model_review.questions import Question, candidates_of
from offermatch.services.model_review.replies import Completion, answer_in, blames_the_question, one_line, unusable

ATTEMPTS = 6
FIRST_PAUSE = 1.0  # seconds; it doubles with each attempt
LONGEST_WAIT = 600.0  # seconds of Retry-After that a run sits out
LARGEST_REPLY = 1 << 20  # bytes
_SERVER = "The model's server"
_PASSING = {408, 409, 429}  # and all from 500
_REMEDIES = {
    **dict.fromkeys((401, 403), "Set OFFERMATCH_LLM_KEY to a key that may use this model."),
    404: "Check --llm-model, and that --llm-url is the API's base, which usually ends in /v1.",
    429: "Add credit or raise the account's limit, and run the command again.",
}


class ChatServer:
    """`ask` blocks. It raises Unavailable once its attempts are spent, and Rejected if another would be no use."""

    def __init__(self, url: str, model: str, key: str, timeout: float, options: Mapping[str, Any]) -> None:
        if not (key.isascii() and key.isprintable() and key == key.strip()):
            raise OffermatchError(
                "The language model's key has characters that an HTTP header cannot hold", _REMEDIES[401]
            )
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        try:
            self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, limits=limits)
        except httpx.InvalidURL as error:
            raise OffermatchError(
                f"The setting llm_url is not valid: {error}", "Write it as http://HOST:PORT/v1."
            ) from None
        self._model, self._key, self._timeout, self._options = model, key, timeout, options
        self._resume_at = 0.0  # a rate limit is the account's, so all threads wait for it
        self.stopping = threading.Event()  # once set, no further request is made

    def close(self) -> None:
        self._http.close()

    def ask(self, question: Question) -> ModelAnswer:
        body, trouble = (
            request_body(self._model, question.text, candidates_of(question.question_id), self._options),
            "stopped",
        )
        for attempt in range(ATTEMPTS):
            if not self._wait_for_turn():
                break
            wait = FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1)
            try:
                status, headers, content = self._post(body)
            except httpx.RequestError as error:
                trouble = f"{type(error).__name__}: {self._safe(str(error))}"
            else:
                if answer := self._answer(question.question_id, status, content):
                    return answer
                trouble, wait = f"{status} {self._message(content)}", retry_after(headers) or wait
                if status == 429 or "retry-after" in headers:
                    self._resume_at = max(self._resume_at, time.monotonic() + wait)
                if wait > LONGEST_WAIT:
                    raise Unavailable(_SERVER, f"{trouble}. It asks for a wait of {wait:,.0f} s", "Run this later.")
            self.stopping.wait(wait if attempt < ATTEMPTS - 1 else 0)
        raise Unavailable(_SERVER, trouble, "The answers so far are kept: run the command again.")

    def _wait_for_turn(self) -> bool:
        while (left := self._resume_at - time.monotonic()) > 0 and not self.stopping.wait(left):
            pass
        return not self.stopping.is_set()

    def _post(self, body: Mapping[str, Any]) -> tuple[int, httpx.Headers, bytes]:
        deadline, content = time.monotonic() + self._timeout, bytearray()
        with self._http.stream("POST", "chat/completions", json=body) as reply:
            for part in reply.iter_bytes():
                content += part
                if len(content) > LARGEST_REPLY:
                    raise Rejected(_SERVER, "its reply is over 1 MiB", _REMEDIES[404])
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
        return reply.status_code, reply.headers, bytes(content)

    def _answer(self, question_id: str, status: int, content: bytes) -> ModelAnswer | None:
        """None if the request is worth making again."""
        if status == 200:
            try:
                return answer_in(msgspec.json.decode(content, type=Completion), question_id, self._model)
            except (ValueError, RecursionError) as error:
                raise Rejected(_SERVER, f"its reply is not a chat completion: {error}", _REMEDIES[404]) from None
        if blames_the_question(status, content.decode(errors="replace")):
            return unusable(question_id, self._model, self._message(content))
        if (status in _PASSING or status >= 500) and b"insufficient_quota" not in content:
            return None
        remedy = _REMEDIES.get(status, "Check --llm-url. To change a field of the request, set it in llm_options.")
        raise Rejected(_SERVER, f"{status} {self._message(content)}", remedy)

    def _message(self, content: bytes) -> str:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return self._safe(str(msgspec.json.decode(content)["error"]["message"]))
        return self._safe(content.decode(errors="replace"))

    def _safe(self, text: str) -> str:
        return one_line(text.replace(self._key, "***") if self._key else text)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The header holds seconds or a date; OpenAI and Azure add one in milliseconds."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * scale)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
