"""Whether a model's answers may become verdicts: by its exam, and then by people's checks of its matches."""

from typing import NamedTuple

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.model_answers import ModelStanding, Outcome
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.reviewers import MODEL_PREFIX
from offermatch.services.evaluation.intervals import Estimate
from offermatch.services.model_review.exam import Grade, grade
from offermatch.services.review.progress import MEASURED, share

FEWEST_CHECKS = 10  # with fewer, one slip of a good model would end its trust


class Trust(NamedTuple):
    standing: ModelStanding
    grade: Grade
    checked: int  # matches that people have judged
    right: int

    @property
    def precision(self) -> Estimate | None:
        return share(self.right, self.checked) if self.checked else None

    @property
    def shortfall(self) -> str | None:
        """Why it only suggests. None if its answers count."""
        if self.checked >= FEWEST_CHECKS and (measured := self.precision) and measured.high < self.standing.target:
            return f"people found only {self.right} of {self.checked} of its matches right"
        return self.grade.shortfall(self.standing.target)


class Report(NamedTuple):
    model: str
    trust: Trust
    answers: dict[Outcome, int]  # the exam's included
    input_tokens: int
    output_tokens: int
    verdicts: int  # that stand


def trust_in(catalog: Catalog, standing: ModelStanding) -> Trust:
    log, verdicts = AnswerLog(catalog), Verdicts.of(catalog)
    exam, checks = log.exam(standing.model), [pair for pair, _ in log.checked(standing.model, MEASURED)]
    verdicts.recall({each.left_key for each in checks})
    found = [verdicts.implied(each.left_key, each.right_key) for each in checks]
    graded = grade(exam, log.answers({each.question_id for each in exam}))
    return Trust(standing, graded, len(found) - found.count(None), found.count(True))


def reports(catalog: Catalog) -> list[Report]:
    """One for each model that has been asked. It only reads."""
    log, found = AnswerLog(catalog), []
    standings = log.standings()
    verdicts = log.verdict_counts() if standings else {}
    for each in standings:
        totals = log.totals(each.model)
        read, written = (sum(total[at] for total in totals.values()) for at in (1, 2))
        answers = {outcome: total[0] for outcome, total in totals.items()}
        standing = verdicts.get(MODEL_PREFIX + each.model, 0)
        found.append(Report(each.model, trust_in(catalog, each), answers, read, written, standing))
    return found
