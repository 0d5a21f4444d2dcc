"""A chat completion becomes an answer. Whatever is not plainly one is unusable, and its question goes to people."""

import re
import time
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.model_review.questions import candidates_of

LONGEST_REASON = 300
_Count = Annotated[int, Meta(ge=0, le=2**40)]
# Servers that cannot hold a model to the schema pass on its reasoning, or its Markdown.
_WRAPPED = re.compile(r"(?:<think>.*?</think>)?\s*(?:```(?:json)?(.*)```|(.*))", re.DOTALL)
# OpenAI's and Azure's codes, llama.cpp's type, and vLLM's words.
_ABOUT_THE_QUESTION = re.compile(r"context_length_exceeded|content_filter|exceed_context_size|maximum context length")


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: _Count = 0
    completion_tokens: _Count = 0


class Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class _Content(Struct):
    decision: Literal["match", "none", "cannot_tell"]
    candidates: list[int] = []
    reason: str = ""


def answer_in(completion: Completion, question_id: str, model: str) -> ModelAnswer:
    content, usage = _content(completion.choices[0], candidates_of(question_id)), completion.usage or _Usage()
    if isinstance(content, str):
        answer = unusable(question_id, model, content)
    else:
        chosen = sum(1 << number - 1 for number in set(content.candidates)) * (content.decision == "match")
        answer = ModelAnswer(question_id, model, content.decision, chosen, one_line(content.reason), since=time.time())
    answer.input_tokens, answer.output_tokens = usage.prompt_tokens, usage.completion_tokens
    return answer


def unusable(question_id: str, model: str, why: str) -> ModelAnswer:
    return ModelAnswer(question_id, model, "unusable", reason=one_line(why), since=time.time())


def blames_the_question(status: int, body: str) -> bool:
    """Whether an error would come again for this question, and not for the others."""
    return status == 400 and bool(_ABOUT_THE_QUESTION.search(body))


def one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text[: 4 * LONGEST_REASON].split())))[:LONGEST_REASON]


def _content(choice: _Choice, candidates: int) -> _Content | str:
    """Or why there is none."""
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return f"the model refused: {choice.message.refusal or 'a content filter stopped it'}"
    if choice.finish_reason == "length":
        return "the reply was cut off at the limit of tokens"
    unwrapped = _WRAPPED.fullmatch((choice.message.content or "").strip())
    assert unwrapped
    try:
        content = msgspec.json.decode(unwrapped[1] or unwrapped[2] or "", type=_Content)
    except (msgspec.DecodeError, RecursionError) as error:
        return f"the reply is not the JSON that was asked for: {error}"
    if not all(1 <= number <= candidates for number in content.candidates):
        return "the reply names a candidate that the question does not have"
    if content.decision != "cannot_tell" and bool(content.candidates) != (content.decision == "match"):
        return "the reply's decision and its candidates disagree"
    return content
