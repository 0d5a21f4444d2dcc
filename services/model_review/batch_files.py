"""The OpenAI batch format: a file of requests goes out, and a file of replies comes back."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import orjson
from msgspec import Struct

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.feeds.results import replacing
from offermatch.services.model_review.budget import Budget
from offermatch.services.model_review.client import LARGEST_REPLY
from offermatch.services.model_review.prompt import request_body
from offermatch.services.model_review.questions import Question, candidates_of
from offermatch.services.model_review.replies import Completion, answer_in, blames_the_question, unusable
from offermatch.services.model_review.reviewer import ModelReviewer

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000  # that OpenAI takes in one file


class _Response(Struct):
    status_code: int
    body: Any = None


class _Line(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None


def write_batch(reviewer: ModelReviewer, path: Path, budget: Budget, options: Mapping[str, Any]) -> bool:
    """The exam first. Questions count as sent only once the file is whole. Returns whether it had room for all."""
    if path.exists():
        raise OffermatchError(f"{path} exists, and its questions may wait for their replies", "Name a new file.")
    sent: dict[str, Question] = {}
    with replacing(path) as file:
        for question in _unasked(reviewer):
            if question.question_id in sent:
                sent[question.question_id].pairs.extend(question.pairs)
                continue
            body = request_body(reviewer.model, question.text, candidates_of(question.question_id), options)
            request = {"custom_id": question.question_id, "method": "POST", "url": "/v1/chat/completions", "body": body}
            line = orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE)
            if len(sent) == MOST_REQUESTS or file.tell() + len(line) > MOST_BYTES or not budget.admit(question):
                complete = False
                break
            file.write(line)
            sent[question.question_id] = question._replace(text="")
        else:
            complete = True
    pending = [ModelAnswer(question_id, reviewer.model, "sent", since=time.time()) for question_id in sent]
    reviewer.log.record(pending, [pair for each in sent.values() for pair in each.pairs])
    if not sent:
        path.unlink()
    return complete


def _unasked(reviewer: ModelReviewer) -> Iterator[Question]:
    for wave in chain([reviewer.enrol()], reviewer.waves(reviewer.down_to, recorded=False)):
        reviewer.reuse(wave)
        yield from reviewer.unasked(wave)


def read_batch(log: AnswerLog, paths: Sequence[Path]) -> tuple[Counter[str], set[str]]:
    """Stores the replies, in any order. Returns how many lines came to each end, and the models that they are of."""
    for _ in chain(*map(_lines, paths)):  # a damaged file changes nothing
        pass
    ends, models = Counter[str](), set[str]()
    for lines in batched(chain(*map(_lines, paths)), 500):
        known, answers, failed = log.answers({each.custom_id for each in lines}), {}, set[str]()
        for line in lines:
            if not (asked := known.get(line.custom_id)):
                ends["unknown"] += 1
                continue
            models.add(asked.model)
            if asked.outcome != "sent":
                ends["repeat"] += 1
            elif answer := _answer(line, asked.model):
                known[line.custom_id] = answers[line.custom_id] = answer
                ends[answer.outcome] += 1
            else:
                failed.add(line.custom_id)
                ends["failed"] += 1
        log.record(list(answers.values()))
        log.forget_questions(failed - answers.keys())
    return ends, models


def _answer(line: _Line, model: str) -> ModelAnswer | None:
    """None if the request failed or expired, and may be made again."""
    if line.error or not (response := line.response):
        return None
    if response.status_code != 200:
        said = msgspec.json.encode(response.body).decode()
        return unusable(line.custom_id, model, said) if blames_the_question(response.status_code, said) else None
    try:
        return answer_in(msgspec.convert(response.body, Completion), line.custom_id, model)
    except msgspec.ValidationError as error:
        return unusable(line.custom_id, model, f"the reply is not a chat completion: {error}")


def _lines(path: Path) -> Iterator[_Line]:
    remedy = "Give the output file or the error file of a batch, whole."
    if not path.is_file():
        raise OffermatchError(f"{path} is not a file", remedy)
    with path.open("rb") as file:
        for number, text in enumerate(iter(lambda: file.readline(LARGEST_REPLY), b""), 1):
            if not text.strip():
                continue
            try:
                line = msgspec.json.decode(text.removeprefix(b"\xef\xbb\xbf"), type=_Line)
            except (ValueError, RecursionError) as error:
                raise OffermatchError(f"{path}, line {number}, is not a reply from a batch: {error}", remedy) from None
            if not (line.response or line.error):
                raise OffermatchError(f"{path}, line {number}, has neither a response nor an error", remedy)
            yield line
