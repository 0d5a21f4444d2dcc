"""Questions whose answers are known: a catalog's verdicts by people, or else built-in cases."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Literal, NamedTuple

from offermatch.services.attributes.rules import Rules
from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.domain.model_answers import AskedPair, ModelAnswer
from offermatch.services.domain.ports import Catalog
from offermatch.services.model_review.prompt import asking_side, side
from offermatch.services.model_review.questions import MOST_CANDIDATES, Named, Question, digest

FEWEST_VERDICTS, MOST_VERDICTS = 30, 100  # of each kind, same and different
LEAST_FOUND = 0.5  # of the true matches
MOST_DENIED = 0.2  # of them. "Different" is a verdict too, and keeps people from seeing the pair


class Grade(NamedTuple):
    questions: int
    pending: int
    unusable: int
    true_matches: int
    found: int  # of those
    denied: int  # of those
    wrong_matches: int

    @property
    def precision(self) -> float | None:
        return self.found / (self.found + self.wrong_matches) if self.found + self.wrong_matches else None

    def shortfall(self, target: float) -> str | None:
        """None if it has passed."""
        if self.pending or not self.questions:
            return f"{self.pending} of its exam's {self.questions} questions have no answer yet"
        if self.precision is not None and self.precision < target:
            return f"its precision in the exam is {self.precision:.3f}, and the target is {target:g}"
        if self.found < LEAST_FOUND * self.true_matches:
            return f"it found only {self.found} of the exam's {self.true_matches} matches"
        if self.denied > MOST_DENIED * self.true_matches:
            return f"it called {self.denied} of the exam's {self.true_matches} matches different"
        return None


def grade(pairs: Sequence[AskedPair], answers: Mapping[str, ModelAnswer]) -> Grade:
    ids = {each.question_id for each in pairs}
    outcomes = [answers[each].outcome if each in answers else "sent" for each in ids]
    said = [(each.expected, answer.says(each.place)) for each in pairs if (answer := answers.get(each.question_id))]
    return Grade(
        len(ids),
        outcomes.count("sent"),
        outcomes.count("unusable"),
        true_matches=sum(bool(each.expected) for each in pairs),
        found=said.count((True, True)),
        denied=said.count((True, False)),
        wrong_matches=said.count((False, True)),
    )


def exam_for(catalog: Catalog, rules: Rules, model: str) -> tuple[Literal["verdicts", "built-in"], list[Question]]:
    if questions := _from_verdicts(catalog, rules, model):
        return "verdicts", questions
    return "built-in", list(built_in(model))


def built_in(model: str) -> Iterator[Question]:
    """Each family gives a question with a match, in a place that varies, and one with none."""
    families = tomllib.loads(files(__package__).joinpath("exam_cases.toml").read_text("utf-8"))["families"]
    for number, (first, again, sibling, cousin) in enumerate(families):
        mixed = [sibling, cousin]
        mixed.insert(number % 3, again)
        for offer, titles in ((first, mixed), (sibling, [again, cousin][:: 1 if number % 2 else -1])):
            named = [Named(offer, title, 0, (offer, title) == (first, again)) for title in titles]
            yield Question.of(model, {"title": offer}, [{"title": title} for title in titles], named)


def _from_verdicts(catalog: Catalog, rules: Rules, model: str) -> list[Question]:
    """The draw is by a hash, so a few more verdicts change few questions."""
    log = AnswerLog(catalog)
    verdicts = sorted(log.verdicts_by(None), key=lambda each: digest(*each[:2]))[: 40 * MOST_VERDICTS]
    offers = catalog.offers({key for each in verdicts for key in each[:2]})
    # A person who saw a model's suggestion may have followed it.
    swayed = {frozenset((each.left_key, each.right_key)) for each, _ in log.about(offers) if not each.checked}
    fair = [each for each in verdicts if {*each[:2]} <= offers.keys() and frozenset(each[:2]) not in swayed]
    kinds = [[each for each in fair if each[2] == same][:MOST_VERDICTS] for same in (True, False)]
    if min(map(len, kinds)) < FEWEST_VERDICTS:
        return []
    by_offer: dict[str, list[Named]] = defaultdict(list)
    for left, right, same in sorted(kinds[0] + kinds[1], key=lambda each: digest(*each[:2])):
        by_offer[left].append(Named(left, right, 0, same))
    sets = ((left, named[:MOST_CANDIDATES]) for left, named in by_offer.items())
    return [
        Question.of(model, asking_side(offers[left], rules), [side(offers[each.right_key]) for each in named], named)
        for left, named in sets
    ]
