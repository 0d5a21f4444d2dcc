"""Answers become verdicts, which take the matcher's own path."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from offermatch.schemas.events import Origin, to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.deciding.verdicts import Verdicts, contradiction
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, StoredOffer, split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Answer, Query
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.validation import identifier
from offermatch.services.feeds.verdicts import LONGEST_REVIEWER

Settle = Callable[[Sequence[Message]], object]  # `Matcher.prepare`, then `settle`

_ORIGIN = Origin(file="review")
_OWN_VERDICT = b"1"


class Refused(OffermatchError):
    """The answer was not taken, and nothing has changed."""


class Unknown(Refused):
    """It names an offer or a product that the catalog lacks."""


def checked_name(reviewer: str) -> str:
    try:
        return identifier("reviewer", reviewer, LONGEST_REVIEWER)
    except BadMessage as bad:
        raise Refused(f"The {bad.detail}", "Give a short, plain name.") from None


def joint_name(reviewers: Sequence[str]) -> str:
    return ", ".join(reviewers).encode()[:LONGEST_REVIEWER].decode(errors="ignore")


@dataclass
class Clerk:
    """Looks for objections first, so that a person hears of them and no dead letter is written."""

    catalog: Catalog
    settle: Settle

    def verdicts(self) -> Verdicts:
        return Verdicts.of(self.catalog)

    def offers(self, keys: Collection[str]) -> dict[str, StoredOffer]:
        offers = self.catalog.offers(keys)
        if unknown := sorted(set(keys) - offers.keys()):
            raise Unknown(f"The catalog has no offer {unknown[0]}", "It may have been deleted: load the page again.")
        return offers

    def insist_on(self, parts: Sequence[Collection[str]]) -> None:
        if against := self.verdicts().forbidding(parts):
            raise _contradicts(contradiction(against))

    def rule(self, queries: Sequence[Query], same: bool, reviewer: str, leaves: bool = False) -> list[Query]:
        """Returns the pairs that now have this verdict, or raises if the first has not. It is the left that `leaves`."""
        verdicts = self.verdicts()
        objections = [verdicts.objection(each.left_key, each.right_key, same) for each in queries]
        if objections[0]:
            raise _contradicts(objections[0])
        queries = [each for each, objection in zip(queries, objections, strict=True) if not objection]
        for each in queries:
            each.prior = None if each.right_key in verdicts.on(each.left_key, models=False) else _OWN_VERDICT
        self.settle([_answer(each.left_key, each.right_key, same, reviewer, leaves) for each in queries])
        ruled = self._standing(queries, same)
        if queries[0] not in ruled:
            raise Refused("The offers changed while the answer was on its way", "Look at them again.")
        return ruled

    def retract(self, left: str, right: str, reviewer: str) -> None:
        self.settle([_answer(left, right, None, reviewer)])

    def undo(self, queries: Sequence[Query], reviewer: str) -> None:
        """A verdict that stood before the answer, or has been turned round since, is someone else's."""
        own = self._standing(queries, queries[0].state == "same")
        self.settle([_answer(each.left_key, each.right_key, None, reviewer) for each in reversed(own) if each.prior])

    def _standing(self, queries: Sequence[Query], same: bool) -> list[Query]:
        held = {each.keys for each in self.catalog.verdicts({each.left_key for each in queries}) if each.same == same}
        return [each for each in queries if tuple(sorted((each.left_key, each.right_key))) in held]


def _contradicts(objection: str) -> Refused:
    return Refused(f"That cannot stand: {objection}", "Nothing has changed.")


def _answer(left: str, right: str, same: bool | None, reviewer: str, leaves: bool = False) -> Answer:
    value = to_json(Verdict(OfferReference(*split_key(left)), OfferReference(*split_key(right)), same, reviewer))
    return Answer(value, _ORIGIN, verdict=True, leaver=left if leaves else None)
