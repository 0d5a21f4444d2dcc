"""What a run has spent, and whether it may ask one more question."""

from dataclasses import dataclass, field

from offermatch.services.domain.model_answers import ModelAnswer
from offermatch.services.model_review.prompt import USUAL_REPLY_TOKENS, estimated_tokens
from offermatch.services.model_review.questions import Question


@dataclass
class Budget:
    """A question counts by an estimate from when it is admitted, and by the server's figures once it is answered."""

    most_questions: int | None = None
    most_tokens: int | None = None
    questions: int = field(default=0, init=False)
    input_tokens: int = field(default=0, init=False)
    output_tokens: int = field(default=0, init=False)
    spent: bool = field(default=False, init=False)

    def admit(self, question: Question) -> bool:
        cost = estimated_tokens(question.text)
        tokens = self.input_tokens + self.output_tokens + cost + USUAL_REPLY_TOKENS
        limits = (self.questions + 1, self.most_questions), (tokens, self.most_tokens)
        self.spent |= any(limit is not None and wanted > limit for wanted, limit in limits)
        if not self.spent:
            self._add(1, cost, USUAL_REPLY_TOKENS)
        return not self.spent

    def settle(self, question: Question, answer: ModelAnswer | None) -> None:
        """With no answer, the question is given back. If the server gave no figures, the estimate stays."""
        if not answer or answer.input_tokens:
            self._add(-1, -estimated_tokens(question.text), -USUAL_REPLY_TOKENS)
        if answer and answer.input_tokens:
            self._add(1, answer.input_tokens, answer.output_tokens)

    def _add(self, questions: int, read: int, written: int) -> None:
        self.questions += questions
        self.input_tokens += read
        self.output_tokens += written
