"""Settings in, a reviewer out. It is a guest of the catalog, so workers and `serve` may run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.catalog.reviewer_lock import sole_reviewer
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance.opening import guest_matcher, refresh_results
from offermatch.services.model_review.client import ChatServer
from offermatch.services.model_review.reviewer import ModelReviewer
from offermatch.services.pipeline.driver import Driver
from offermatch.services.runtime.settings import Settings


@contextmanager
def open_reviewer(settings: Settings, location: str, writes: bool = True) -> Iterator[ModelReviewer]:
    with guest_matcher(settings, location, dry_run=True) as matcher:
        driver, catalog = Driver(matcher, settings), matcher.catalog
        reviewer = ModelReviewer(
            catalog,
            matcher.judge,
            lambda messages: driver.apply(messages, lambda: None),
            settings.llm_model or "",
            settings.llm_precision,
            settings.llm_down_to,
        )
        if not writes:
            yield reviewer
            return
        with sole_reviewer(AnswerLog(catalog).database):
            try:
                yield reviewer
            finally:
                refresh_results(location)


def open_server(settings: Settings) -> closing[ChatServer]:
    if not settings.llm_url:
        remedy = "Give --llm-url, such as http://127.0.0.1:8080/v1, or use `model-review write-batch`."
        raise OffermatchError("No server is named for the language model", remedy)
    key = settings.secret("llm_key")
    return closing(ChatServer(settings.llm_url, model_of(settings), key, settings.llm_timeout, settings.llm_options))


def model_of(settings: Settings) -> str:
    if not settings.llm_model:
        raise OffermatchError("No language model is named", "Give --llm-model, with the name that its server knows.")
    return settings.llm_model
