import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_support import chat_server, completion, error, said

from offermatch.services.domain.errors import OffermatchError, Rejected, Unavailable
from offermatch.services.model_review import client
from offermatch.services.model_review.exam import built_in
from offermatch.services.model_review.replies import Completion, answer_in

QUESTION = next(built_in("big"))  # it has three candidates
KEY = "sk-made-up"
LIMITED = error("Rate limit reached for requests", "requests", "rate_limit_exceeded")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)


@contextmanager
def replying(*replies, timeout=30, **options):
    """In turn, and then the last again and again."""
    left = list(replies)

    def reply(_):
        given = left.pop(0) if len(left) > 1 else left[0]
        return given() if callable(given) else given

    with chat_server(reply) as server, closing(client.ChatServer(server.url, "big", KEY, timeout, options)) as chat:
        yield chat, server.requests


def read(reply):
    return answer_in(msgspec.convert(reply, Completion), QUESTION.question_id, "big")


def test_a_request_asks_for_a_strict_schema_and_the_reply_is_counted():
    with replying(said("match", 2), temperature=1, max_tokens=99) as (chat, requests):
        answer = chat.ask(QUESTION)
    [(path, headers, body)] = requests
    assert (path, headers["Authorization"], body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "big")
    assert (body["temperature"], body["max_tokens"], "max_completion_tokens" in body) == (1, 99, False)
    schema = body["response_format"]["json_schema"]
    assert (schema["strict"], schema["schema"]["properties"]["candidates"]["items"]["enum"]) == (True, [1, 2, 3])
    assert [answer.says(place) for place in range(3)] == [False, True, False]
    assert (answer.input_tokens, answer.output_tokens, answer.reason) == (100, 10, "They name one model")


def test_outages_and_a_timeout_are_tried_again():
    outages = [(status, error("The server had an error", "server_error"), {}) for status in (500, 503)]
    late = lambda: time.sleep(1.5) or said("match", 1)  # noqa: E731
    with replying(*outages, None, late, said("none"), timeout=1) as (chat, _):
        assert chat.ask(QUESTION).outcome == "none"


def test_a_lasting_outage_is_named_after_the_last_attempt():
    with replying((502, b"<h1>Bad gateway</h1>", {})) as (chat, requests), pytest.raises(Unavailable, match="502 <h1>"):
        chat.ask(QUESTION)
    assert len(requests) == client.ATTEMPTS


def test_all_threads_wait_out_retry_after():
    times, limited = [], threading.Event()

    def noted(reply):
        return lambda: times.append(time.monotonic()) or reply

    with replying(noted((429, LIMITED, {"Retry-After": "1"})), noted(said("none"))) as (chat, _):
        pause = chat.stopping.wait
        chat.stopping.wait = lambda seconds: limited.set() or pause(seconds)
        first = ThreadPoolExecutor(1).submit(chat.ask, QUESTION)
        assert limited.wait(30)
        assert chat.ask(QUESTION).outcome == first.result().outcome == "none"
    assert (len(times), min(times[1:]) - times[0] >= 1) == (3, True)


def test_retry_after_is_seconds_milliseconds_or_a_date():
    assert client.retry_after({"retry-after": "2"}) == 2
    assert client.retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert 50 < client.retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert not any(client.retry_after({"retry-after": each}) for each in ("soon", "", "-3", "nan"))


@pytest.mark.parametrize(
    ("reply", "raised", "words"),
    [
        (
            (401, error(f"Incorrect API key: {KEY}", code="invalid_api_key"), {}),
            Rejected,
            r"\*\*\*. Set OFFERMATCH_LLM",
        ),
        ((404, error("The model does not exist", code="model_not_found"), {}), Rejected, "Check --llm-model"),
        ((400, error("Unsupported value: 'temperature'", code="unsupported_value"), {}), Rejected, "llm_options"),
        ((429, error("You exceeded your quota", "insufficient_quota"), {}), Rejected, "Add credit"),
        ((429, LIMITED, {"Retry-After": "86400"}), Unavailable, "a wait of 86,400 s"),
        ((307, b"", {"Location": "/elsewhere"}), Rejected, "Check --llm-url"),
        ((200, b"<html>Sign in</html>", {}), Rejected, "not a chat completion"),
        ((200, b" " * (client.LARGEST_REPLY + 1), {}), Rejected, "over 1 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_error_that_would_come_again_stops_at_once(reply, raised, words):
    with replying(reply) as (chat, requests), pytest.raises(raised, match=words):
        chat.ask(QUESTION)
    assert len(requests) == 1


def test_a_question_that_is_too_long_goes_to_people():
    with replying((400, error("Too long", code="context_length_exceeded"), {})) as (chat, _):
        assert chat.ask(QUESTION).outcome == "unusable"


def test_a_key_that_is_no_header_is_refused_unshown():
    with pytest.raises(OffermatchError, match="an HTTP header cannot hold") as raised:
        client.ChatServer("http://127.0.0.1/v1", "big", f"{KEY}\nX: y", 1, {})
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (completion('{"reason": "They are', "length"), "cut off"),
        (completion('{"decision": "match", "candidates": [1'), "not the JSON"),
        (completion(None, refusal="I cannot help with that"), "refused: I cannot"),
        (completion(None, "content_filter"), "content filter"),
        (completion("Yes, the first."), "not the JSON"),
        (said("merge_all", 1), "not the JSON"),
        (said("match", 4), "does not have"),
        (said("match", 0), "does not have"),
        (said("match"), "disagree"),
        (said("none", 1), "disagree"),
    ],
)
def test_a_reply_that_is_not_plainly_an_answer_says_nothing(reply, why):
    answer = read(reply)
    assert (answer.outcome, answer.says(0), why in answer.reason, answer.input_tokens) == ("unusable", None, True, 100)


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>Is it 2?</think>\n{}", " {}\n"])
def test_reasoning_and_markdown_around_an_answer_are_dropped(wrapping):
    assert read(completion(wrapping.format('{"decision": "match", "candidates": [3, 1]}'))).chosen == 0b101


_FIELDS = {"decision": st.sampled_from(["match", "none", "cannot_tell"]), "reason": st.text()}
_ANSWERS = st.fixed_dictionaries(_FIELDS | {"candidates": st.lists(st.integers(-1, 5))}).map(json.dumps)


@given(st.text() | _ANSWERS)
def test_no_reply_concerns_more_than_its_own_candidates(content):
    answer = read(completion(content))
    assert 0 <= answer.chosen < 8
    assert (answer.outcome == "match") == bool(answer.chosen)
    assert answer.reason.isprintable()
