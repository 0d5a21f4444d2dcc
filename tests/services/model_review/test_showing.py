import pytest
from model_support import capable, doubts, said
from prometheus_client import generate_latest
from web_support import question_on, served

from offermatch.services.domain.steps import Stopwatch
from offermatch.services.model_review.trust import reports
from offermatch.streams.metrics import Metrics
from offermatch.streams.watching.language_models import show_language_models


@pytest.fixture
def location():
    return "catalog.db"


def test_a_review_shows_the_suggestion_as_text(harness, live, location):
    harness.send(*doubts(1))
    live(lambda _: said("match", 1, reason="<b>One</b> model")).once()
    harness.catalog.close()
    with served(location) as client:
        assert 'suggests Same</strong>: <q dir="auto">&lt;b&gt;One' in client.get("/review").text
        assert "It only suggests: its precision in the exam" in client.get("/quality").text


def test_a_check_is_asked_blind_and_measures_the_model(harness, live, location):
    harness.send(*doubts(2))
    live(capable()).once()
    harness.catalog.close()
    with served(location) as client:
        for action in ("same", "different"):
            page = client.get("/review").text
            assert ("Judge this pair by itself" in page, "big" in page) == (True, False)
            client.post("/review", data={"question": question_on(page), "action": action})
        page = client.get("/quality").text
        assert ("1 of 2 of its sampled matches were right" in page, "Not measured yet" in page) == (True, True)
        show_language_models(metrics := Metrics(Stopwatch()), reports(client.site.matcher.catalog))
    lines = generate_latest(metrics.registry).decode().splitlines()
    assert 'offermatch_llm_precision{estimate="value",model="big"} 0.5' in lines
    assert 'offermatch_llm_tokens{kind="input",model="big"} 8200.0' in lines
    assert 'offermatch_llm_trusted{model="big"} 1.0' in lines
