import msgspec
import pytest
from model_support import capable

from offermatch.services.model_review.budget import Budget
from offermatch.services.model_review.live import LiveRun
from offermatch.services.model_review.prompt import request_body
from offermatch.services.model_review.replies import Completion, answer_in
from offermatch.services.model_review.reviewer import ModelReviewer


@pytest.fixture
def reviewer(harness):
    return ModelReviewer(harness.catalog, harness.matcher.judge, lambda sent: harness.send(*sent), "big", 0.95)


@pytest.fixture
def live(reviewer):
    """Makes a run whose model is a function, which notes each question in `asked`."""

    def make(reply=None, **budget):
        def ask(question):
            run.asked.append(question)
            given = (reply or capable())(request_body("big", question.text, 1, {}))
            return answer_in(msgspec.convert(given, Completion), question.question_id, "big")

        run = LiveRun(reviewer, ask, Budget(**budget))
        run.asked = []
        return run

    return make
