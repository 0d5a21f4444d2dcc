"""Answers and skips. Each call is one edit, however many questions it has."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from msgspec.structs import replace

from offermatch.services.deciding.reasons import LONGEST_QUOTE
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.offers import Message
from offermatch.services.domain.questions import ANSWERED, Answer, Opinion, Query
from offermatch.services.review.editing import Editor
from offermatch.services.review.leasing import Leases, Question, leasing, seats
from offermatch.services.review.recording import WriteKey, joint_name, verdict_message

MOST_CANDIDATES = 9
_GONE = ("That question has been settled, or its offers have changed", "Go on to the next.")


@dataclass
class Answering(Editor):
    opinions: int = 1
    lease_seconds: float = 300

    def answer(self, answers: Mapping[str, bool], reviewer: str, key: WriteKey | None = None) -> Edit:
        """By question id, whether the two are the same. The edit is an `opinion` if it settled none of them."""
        return self._once("answer", reviewer, key, lambda entry: self._answer(entry, answers))

    def skip(self, question_ids: Collection[str], reviewer: str, key: WriteKey | None = None) -> Edit:
        """Others get them at once, and this reviewer again after a day."""
        return self._once("skip", reviewer, key, lambda entry: self._skip(entry, question_ids))

    def _answer(self, entry: Edit, answers: Mapping[str, bool]) -> None:
        reviewer, settled, messages = entry.reviewer, dict[str, list[Query]](), list[Message]()
        with self._leases() as leases:
            asked = _still_open(leases, answers)
            entry = _about(entry, [question for _, question in asked])
            for queries, question in asked:
                same = answers[question.question_id]
                others = [each for each in leases.queue.opinions(question.question_id) if each.reviewer != reviewer]
                if seats(others, self.opinions) < 1:
                    raise EditRefused("That question has passed to another reviewer", "Go on to the next.")
                agreeing = [*(each.reviewer for each in others if each.stance == ANSWERED[same]), reviewer]
                if 2 * len(agreeing) > self.opinions:
                    settled[question.question_id] = queries
                    own = [_verdict_on(each, same, joint_name(agreeing)) for each in queries]
                    messages += [own[0], *(replace(each, advisory=True) for each in own[1:])]
            if not settled:
                leases.queue.log.add([replace(entry, action="opinion")])
                return _vote(leases, entry, answers)
            leases.lease([question for _, question in asked], reviewer)
        # The verdicts commit first: after a crash here the questions are moot, and no answer is lost.
        self._commit(entry, messages)
        with self._leases() as leases:
            for question_id, queries in settled.items():
                if all(each.state == "open" for each in leases.queue.queries(question_id)):
                    leases.queue.rewrite(question_id, self._borne_out(queries, answers[question_id], leases.now))
            return _vote(leases, entry, answers)

    def _skip(self, entry: Edit, question_ids: Collection[str]) -> None:
        with self._leases() as leases:
            questions = [question for _, question in _still_open(leases, question_ids)]
            for question_id in question_ids:
                own = [each.stance for each in leases.queue.opinions(question_id) if each.reviewer == entry.reviewer]
                if own not in ([], ["leased"], ["skipped"]):
                    raise EditRefused(*_GONE)
                leases.queue.hold(Opinion(question_id, entry.reviewer, "skipped", leases.now, entry.edit_id))
            leases.queue.log.add([_about(entry, questions)])

    def _borne_out(self, queries: Sequence[Query], same: bool, now: float) -> list[Query]:
        """A duplicate is left out if other verdicts have kept its own from standing."""
        held = {each.keys for each in self.catalog.verdicts({each.left_key for each in queries}) if each.same == same}
        ruled = (each for each in queries if tuple(sorted((each.left_key, each.right_key))) in held)
        return [replace(each, state=ANSWERED[same], since=now) for each in ruled]

    def _leases(self) -> AbstractContextManager[Leases]:
        return leasing(self.matcher, self.opinions, self.lease_seconds, self.clock())


def _still_open(leases: Leases, question_ids: Collection[str]) -> list[tuple[list[Query], Question]]:
    if not 1 <= len(question_ids) <= MOST_CANDIDATES:
        raise EditRefused(f"One step takes from 1 to {MOST_CANDIDATES} questions", "Name those that you were given.")
    found = [(queries, question) for queries, question in map(leases.current, question_ids) if question]
    if len(found) < len(question_ids):
        raise EditRefused(*_GONE)
    return found


def _about(entry: Edit, questions: Sequence[Question]) -> Edit:
    offers = {each.key: each.offer.title[:LONGEST_QUOTE] for own in questions for each in (own.left, own.right)}
    return replace(entry, offers=offers, questions=[each.question_id for each in questions])


def _vote(leases: Leases, entry: Edit, answers: Mapping[str, bool]) -> None:
    for question_id, same in answers.items():
        leases.queue.hold(Opinion(question_id, entry.reviewer, ANSWERED[same], leases.now, entry.edit_id))


def _verdict_on(asked: Query, same: bool, reviewer: str) -> Answer:
    """An offer that does not belong to its product leaves alone."""
    leaver = asked.left_key if asked.kind in ("stray", "sample") and not same else None
    return verdict_message(asked.left_key, asked.right_key, same, reviewer, leaver)
