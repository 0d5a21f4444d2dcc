"""A reviewer's step becomes verdicts, which take the matcher's own path and commit with the step's log entry."""

import hashlib
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec

from offermatch.schemas.events import Origin, to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.edits import Action, Edit
from offermatch.services.domain.errors import EditRefused, OffermatchError
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import Message, StoredOffer, split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Answer
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.validation import identifier
from offermatch.services.feeds.verdicts import LONGEST_REVIEWER
from offermatch.services.matcher import Matcher, Prepared

ORIGIN = Origin(file="review")
_turns = WeakValueDictionary[str, threading.Semaphore]()  # by write id, while any thread has or wants it
_TURNS_LOCK = threading.Lock()


class Unknown(EditRefused):
    """It names an offer, a product or an edit that the catalog lacks."""


class KeyReused(EditRefused):
    def __init__(self) -> None:
        super().__init__("That key was sent with another request", "Give each write a key of its own.")


class WriteKey(NamedTuple):
    """The client's name for one write, and a digest of what it asked."""

    key: str
    request: str = ""

    def id_for(self, reviewer: str) -> str:
        return f"ed_{hashlib.sha256(msgspec.json.encode((reviewer, self.key))).hexdigest()[:24]}"


def turn_of(write_id: str) -> threading.Semaphore:
    """In this process, a second copy of a write waits for the first. Between processes, the log's key decides."""
    with _TURNS_LOCK:
        return _turns.setdefault(write_id, threading.Semaphore())


def checked_name(reviewer: str) -> str:
    try:
        return identifier("reviewer", reviewer, LONGEST_REVIEWER)
    except BadMessage as bad:
        raise EditRefused(f"The {bad.detail}", "Give a short, plain name.") from None


def joint_name(reviewers: Sequence[str]) -> str:
    return ", ".join(reviewers).encode()[:LONGEST_REVIEWER].decode(errors="ignore")


def verdict_message(left: str, right: str, same: bool | None, reviewer: str, leaver: str | None = None) -> Answer:
    value = to_json(Verdict(OfferReference(*split_key(left)), OfferReference(*split_key(right)), same, reviewer))
    return Answer(value, ORIGIN, verdict=True, leaver=leaver)


@dataclass
class Recorder:
    matcher: Matcher
    settle: Callable[[Prepared], object]  # `Matcher.settle`, in the caller's turn
    clock: Callable[[], float] = field(default=time.time, kw_only=True)  # of leases

    @property
    def catalog(self) -> Catalog:
        return self.matcher.catalog

    def edit(self, edit_id: str) -> Edit:
        if found := self._logged(edit_id):
            return found
        raise Unknown(f"The catalog has no edit {edit_id}", "Choose one from the activity page.")

    def offers(self, keys: Collection[str]) -> dict[str, StoredOffer]:
        offers = self.catalog.offers(keys)
        if unknown := sorted(set(keys) - offers.keys()):
            raise Unknown(f"The catalog has no offer {unknown[0]}", "It may have been deleted: load the page again.")
        return offers

    def _once(self, action: Action, reviewer: str, key: WriteKey | None, work: Callable[[Edit], object]) -> Edit:
        """`work` must log the entry that it is given. A key that has been seen gives its edit, and does nothing."""
        reviewer = checked_name(reviewer)
        edit_id, request = (key.id_for(reviewer), key.request) if key else (f"ed_{next(fresh_ids())}", "")
        with turn_of(edit_id):
            if not (key and self._logged(edit_id)):
                try:
                    work(Edit(edit_id, reviewer, action, time.time(), request))
                except OffermatchError:
                    if not (key and self._logged(edit_id)):  # another process may have had the same request
                        raise
        if (done := self.edit(edit_id)).request != request:
            raise KeyReused
        return done

    def _commit(self, entry: Edit, messages: Sequence[Message]) -> None:
        self.settle(self._prepared(entry, messages))

    def _rehearse(self, entry: Edit, messages: Sequence[Message]) -> Changes:
        return self.matcher.rehearse(self._prepared(entry, messages)).changes

    def _prepared(self, entry: Edit, messages: Sequence[Message]) -> Prepared:
        prepared = self.matcher.prepare(messages)
        prepared.edit = entry
        return prepared

    def _logged(self, edit_id: str) -> Edit | None:
        with edit_log(self.catalog) as log:
            return log.named([edit_id]).get(edit_id)
