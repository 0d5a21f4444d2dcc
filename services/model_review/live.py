"""The reviewer with a chat server: requests run side by side, and each reply is stored as it comes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile

from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.model_review.budget import Budget
from offermatch.services.model_review.questions import Question
from offermatch.services.model_review.reviewer import WAVE, ModelReviewer

PAUSE_SECONDS = 10.0  # between looks at a queue that is empty, or at a server that is down
STEPS = (0.5, 0.25, 0.1)  # probabilities
REST = 10  # times as long as a pass took that found nothing, since a pass reads the whole queue

log = logging.getLogger("offermatch.model_review")


@dataclass
class LiveRun:
    reviewer: ModelReviewer
    ask: Callable[[Question], ModelAnswer]
    budget: Budget
    parallel: int = 4
    stopping: threading.Event = field(default_factory=threading.Event)

    def once(self) -> None:
        """Until the queue has nothing more for the model. A verdict may open new reviews, so it takes some passes."""
        self._sit_exam()
        self._work()

    def follow(self) -> None:
        """Until it is stopped, or the budget is spent. It waits out a server or a catalog that is down."""
        examined, revision = False, -1
        while self._goes_on():
            started, asked = time.monotonic(), self.budget.questions
            try:
                if not examined:
                    self._sit_exam()
                    examined = True
                if (now := self.reviewer.catalog.head().revision) != revision:
                    self._work()
                    revision = now
            except Unavailable as error:
                log.warning("%s; waiting", error.cause)
                with suppress(Unavailable):
                    self.reviewer.log.note_failing(self.reviewer.model, True)
            idle = (time.monotonic() - started) * (asked == self.budget.questions)
            self.stopping.wait(0 if self.budget.spent else max(PAUSE_SECONDS, min(REST * idle, 60 * PAUSE_SECONDS)))
        self.reviewer.log.note_failing(self.reviewer.model, False)

    def _goes_on(self) -> bool:
        return not (self.stopping.is_set() or self.budget.spent)

    def _sit_exam(self) -> None:
        reviewer = self.reviewer
        questions = reviewer.unasked(reviewer.enrol())
        self._ask_all(questions, lambda done: reviewer.progress("exam", done, len(questions)))
        if 2 * (grade := reviewer.trust().grade).unusable > grade.questions:
            answers = reviewer.log.answers({each.question_id for each in reviewer.log.exam(reviewer.model)})
            why = next(each.reason for each in answers.values() if each.outcome == "unusable")
            raise OffermatchError(
                f"{reviewer.model} gave no usable answer to {grade.unusable} of its exam's {grade.questions} "
                f"questions, so the queue was not asked. For example, {why}",
                "Use another model, or change llm_options and add --again.",
            )

    def _work(self) -> None:
        """It goes beyond the queue in steps, since answers make likelier questions than those that are left."""
        self.reviewer.apply()
        met, lowest = set[tuple[str, str]](), self.reviewer.down_to
        for down_to in [None, *(each for each in STEPS if each > lowest), lowest] if lowest else [None]:
            before = -1
            while before < len(met) and self._goes_on():
                before = len(met)
                met.update(self._pass(down_to))

    def _pass(self, down_to: float | None) -> Iterator[tuple[str, str]]:
        """Yields each question's id and offer."""
        reviewer = self.reviewer
        for wave in filter(None, reviewer.waves(down_to, max(WAVE, 8 * self.parallel))):
            reviewer.reuse(wave)
            try:
                self._ask_all(reviewer.unasked(wave))
            finally:
                reviewer.apply()
            yield from ((each.question_id, each.pairs[0].left_key) for each in wave)
            if not self._goes_on():
                return

    def _ask_all(self, questions: Sequence[Question], progress: Callable[[int], object] = lambda _: None) -> None:
        """After a failure it waits for the requests that are under way, since they are paid for."""
        answers, model, failure, done = self.reviewer.log, self.reviewer.model, None, 0
        admitted = takewhile(
            lambda each: not (failure or self.stopping.is_set()) and self.budget.admit(each), questions
        )
        running: dict[Future[ModelAnswer], Question] = {}
        with ThreadPoolExecutor(self.parallel) as pool:
            while True:
                running |= {
                    pool.submit(self.ask, each): each for each in islice(admitted, self.parallel - len(running))
                }
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    question, error = running.pop(future), future.exception()
                    self.budget.settle(question, None if error else future.result())
                    failure = failure or error
                    if not error:
                        answers.record([future.result()], question.pairs)
                        progress(done := done + 1)
        if done and not failure:
            answers.note_failing(model, False)
        if failure and not self.stopping.is_set():
            raise failure
