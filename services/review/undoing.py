"""Undoing an edit retracts the verdicts that it gave, and gives back those that it lifted. The products follow."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.catalog.questions import Queue, queue_in
from offermatch.services.deciding.reasons import LONGEST_QUOTE
from offermatch.services.domain.edits import Edit, LoggedVerdict
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.offers import Message, split_key
from offermatch.services.domain.questions import Opinion, Query
from offermatch.services.domain.reviewers import is_model
from offermatch.services.review.answering import Answering
from offermatch.services.review.recording import ORIGIN, WriteKey, verdict_message
from offermatch.services.review.sampling import reopen_retracted

AT_ONCE = 200  # edits


class Undone(NamedTuple):
    undone: int
    refused: dict[str, str]  # by edit id, why


class Undoing(Answering):
    def undo(self, reviewer: str, key: WriteKey | None = None, edit_id: str | None = None) -> Edit:
        """Anybody's edit, or else this reviewer's latest that stands."""

        def work(entry: Edit) -> None:
            with edit_log(self.catalog) as log:
                latest = None if edit_id else log.latest_step(entry.reviewer)
            if not (undone := self.edit(edit_id) if edit_id else latest):
                raise EditRefused(f"{entry.reviewer} has nothing to undo", "Answer a question first.")
            self._undo(entry, undone)

        return self._once("undo", reviewer, key, work)

    def undo_all(self, whose: str, since: float, until: float, reviewer: str) -> Undone:
        """The latest first, each by itself. If it is cut short, the same call carries on."""
        undone, refused = 0, dict[str, str]()
        while True:
            with edit_log(self.catalog) as log:
                edits = log.standing(whose, since, until, len(refused), AT_ONCE)
            if not edits:
                return Undone(undone, refused)
            for each in edits:
                try:
                    self.undo(reviewer, edit_id=each.edit_id)
                    undone += 1
                except EditRefused as refusal:
                    if not self.edit(each.edit_id).undone_by:
                        refused[each.edit_id] = refusal.cause

    def preview(self, edits: Sequence[Edit], reviewer: str, strict: bool = True) -> Edit:
        """The entry that undoing them, the latest first, would make now. Nothing is written."""
        entry = Edit("", reviewer, "undo")
        messages = [message for each in edits for message in self._reversal(each, reviewer, strict)]
        if not messages:
            return entry
        return next(each for each in self._rehearse(entry, messages).edits if each.action == "undo")

    def _undo(self, entry: Edit, edit: Edit) -> None:
        entry = replace(entry, undoes=edit.edit_id, restores=edit.undoes, offers=edit.offers, questions=edit.questions)
        if messages := self._reversal(edit, entry.reviewer):
            self._commit(entry, messages)
        with self._leases() as leases:
            if not messages:
                leases.queue.log.add([entry])
            for vote, settled in _votes(leases.queue, edit):
                leases.queue.withdraw(vote)
                if settled:
                    self._reopen(leases.queue, settled, leases.now)
        if messages:
            reopen_retracted(self.catalog, self.clock())

    def _reversal(self, edit: Edit, reviewer: str, strict: bool = True) -> list[Message]:
        """Unless it is `strict`, what cannot be undone is passed over."""
        if not edit.can_be_undone:
            cause = "That edit is undone already" if edit.undone_by else "That edit cannot be undone"
            raise EditRefused(cause, "Nothing has changed.")
        if edit.action == "add":
            return self._deletions(edit, strict)
        given = {*edit.given, *self._settled_with(edit)}
        messages = [
            replace(verdict_message(each.left_key, each.right_key, None, reviewer), edit_id=each.edit_id)
            for each in sorted(given, key=lambda each: (each.left_key, each.right_key))
        ]
        # An offer may have been deleted since, and a model's verdict gives way to anything.
        there = self.catalog.offers({key for each in edit.lifted for key in (each.left_key, each.right_key)})
        for each in edit.lifted:
            if each.left_key in there and each.right_key in there:
                message = verdict_message(each.left_key, each.right_key, each.same, each.reviewer, each.leaver)
                messages.append(replace(message, edit_id=each.edit_id, advisory=is_model(each.reviewer) or not strict))
        return list(messages)

    def _settled_with(self, edit: Edit) -> list[LoggedVerdict]:
        """Verdicts that a later opinion gave, and that have no majority without this edit's."""
        found = []
        with queue_in(self.catalog) as queue:
            for vote, settled in _votes(queue, edit):
                voters = {each.subject for each in queue.opinions(vote.question_id)}
                pairs = {frozenset((each.left_key, each.right_key)) for each in settled}
                standing = self.catalog.verdicts({each.left_key for each in settled})
                found += [each for each in standing if each.edit_id in voters and frozenset(each.keys) in pairs]
        return list(map(LoggedVerdict.of, found))

    def _deletions(self, edit: Edit, strict: bool) -> list[Message]:
        messages = []
        for key, stored in self.catalog.offers(edit.offers).items():
            if stored.offer.title[:LONGEST_QUOTE] == edit.offers[key]:
                fields = dict(zip(("shop", "offer_id"), split_key(key), strict=True), deleted=True)
                messages.append(Message(msgspec.json.encode(fields), ORIGIN))
            elif strict:
                raise EditRefused(f"The offer {key} has another title now", "Its shop can delete it.")
        return messages

    def _reopen(self, queue: Queue, queries: Sequence[Query], now: float) -> None:
        """An undone review has a new id, and a refresh may already have asked about it."""
        offers = self.catalog.offers({each.left_key for each in queries})
        for each in queries:
            each.state, each.since = "open", now
            if each.review_id and each.left_key in offers:
                each.review_id = offers[each.left_key].review_id
        reviews = {each.review_id for each in queries if each.review_id}
        queue.drop([each for each in queue.waiting_like([queries[0].gist]) if each.review_id in reviews])
        queue.rewrite(queries[0].question_id, queries)


def _votes(queue: Queue, edit: Edit) -> list[tuple[Opinion, list[Query]]]:
    """Its opinions that still count, each with its question's pairs if it helped to settle them."""
    votes = (each for own in edit.questions for each in queue.opinions(own) if each.subject == edit.edit_id)
    return [(vote, [each for each in queue.queries(vote.question_id) if each.state == vote.stance]) for vote in votes]
