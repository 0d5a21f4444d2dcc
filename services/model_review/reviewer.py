"""One model on one catalog: its exam, its questions, and what becomes of its answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.clustering.judge import Judge
from offermatch.services.domain.batches import batched
from offermatch.services.domain.model_answers import ModelStanding
from offermatch.services.domain.ports import Catalog
from offermatch.services.model_review.applying import Progress, Settle, apply_answers
from offermatch.services.model_review.budget import Budget
from offermatch.services.model_review.checks import draw_checks
from offermatch.services.model_review.doubts import doubts_in
from offermatch.services.model_review.exam import exam_for
from offermatch.services.model_review.gathering import Gatherer
from offermatch.services.model_review.questions import Question
from offermatch.services.model_review.trust import Trust, trust_in

WAVE = 64  # doubts whose answers are applied together. Each wave makes some later questions needless


@dataclass
class ModelReviewer:
    catalog: Catalog
    judge: Judge
    settle: Settle
    model: str
    target: float
    down_to: float | None = None  # the least probability to ask about, beyond the queue
    progress: Progress = lambda *_: None
    ends: Counter[str] = field(default_factory=Counter, init=False)  # of the pairs that it has tried to apply

    def __post_init__(self) -> None:
        self.log = AnswerLog(self.catalog)

    def enrol(self) -> list[Question]:
        """Sets its exam, and returns the questions."""
        source, questions = exam_for(self.catalog, self.judge.rules, self.model)
        self.log.enrol(ModelStanding(self.model, self.target, source), [p for each in questions for p in each.pairs])
        return questions

    def trust(self) -> Trust:
        [standing] = (each for each in self.log.standings() if each.model == self.model)
        return trust_in(self.catalog, standing)

    def waves(self, down_to: float | None, size: int = WAVE, recorded: bool = True) -> Iterator[list[Question]]:
        """One pass over the queue. If each wave is `recorded` before the next is taken, none need be remembered."""
        gatherer = Gatherer(self.catalog, self.judge, self.model)
        doubts, done = doubts_in(self.catalog, self.judge, down_to), 0
        for some in batched(doubts, size):
            self.progress("queue", done, len(doubts))
            yield gatherer.questions(some)
            done += len(some)
            if recorded:
                gatherer.unrecorded.clear()
        self.progress("queue", done, len(doubts))

    def unasked(self, questions: Sequence[Question]) -> list[Question]:
        """Questions with one text become one, with the pairs of all."""
        known, merged = self.log.answers({each.question_id for each in questions}), dict[str, Question]()
        for each in questions:
            if each.question_id not in known:
                merged.setdefault(each.question_id, each._replace(pairs=[])).pairs.extend(each.pairs)
        return list(merged.values())

    def reuse(self, questions: Sequence[Question]) -> int:
        """Gives them the answers that their texts already have. Returns how many got one."""
        known = self.log.answers({each.question_id for each in questions})
        reusing = [each for each in questions if each.question_id in known]
        self.log.record([], [pair for each in reusing for pair in each.pairs])
        return len(reusing)

    def estimate(self, budget: Budget) -> int:
        """Charges the budget with the exam and one pass, and writes nothing. Returns the exam's share of questions."""
        exam = sum(map(budget.admit, self.unasked(exam_for(self.catalog, self.judge.rules, self.model)[1])))
        seen = set[str]()
        for wave in self.waves(self.down_to, recorded=False):
            fresh = [each for each in self.unasked(wave) if each.question_id not in seen]
            seen.update(each.question_id for each in fresh)
            if not all(map(budget.admit, fresh)):
                break
        return exam

    def apply(self) -> None:
        """Nothing, unless it is trusted: its answers then stay suggestions."""
        if not self.trust().shortfall:
            self.ends += apply_answers(self.catalog, self.settle, self.model)
            draw_checks(self.catalog, self.model)

    def forget_unanswered(self) -> None:
        self.log.forget(self.model, ("sent", "unusable"))
