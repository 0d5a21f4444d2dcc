"""The verdicts of one edit form products once, and commit with their entry in the edit log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from offermatch.schemas.events import Decision, Reason
from offermatch.services.deciding.forming import Former
from offermatch.services.deciding.reasons import LONGEST_QUOTE
from offermatch.services.deciding.verdict_messages import apply_verdict, reason_for
from offermatch.services.domain.changes import ReceivedVerdict
from offermatch.services.domain.edits import LISTED_KEYS, MATCHER, Edit, LoggedVerdict, Move
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.questions import Answer


class EditWriter:
    def __init__(self, former: Former) -> None:
        self._former, self._unit, self._ids = former, former.unit, fresh_ids()
        self._at = datetime.fromisoformat(former.announce.now).timestamp()
        self._logged = set[int]()  # the places of the decisions that edits have caused

    def apply_message(self, received: ReceivedVerdict) -> Counter[str]:
        """A verdict from a topic, a file or a model is an edit by itself. An import's was made elsewhere."""
        edit = Edit(f"ed_{next(self._ids)}", received.reviewer, "retract" if received.same is None else "verdict")
        inherited = isinstance(received.message, Answer) and received.message.inherited
        edit, ends = self._apply(edit, [received])
        if ends["verdict"] and not inherited:
            self._unit.changes.edits.append(edit)
        return ends

    def apply(self, edit: Edit, verdicts: Sequence[ReceivedVerdict]) -> Counter[str]:
        edit, ends = self._apply(edit, verdicts)
        self._unit.changes.edits.append(edit)
        return ends

    def log_regroupings(self) -> None:
        """Where the matcher has taken offers from a product that lives on, whose history would not show it."""
        decisions, products = self._unit.changes.decisions, self._unit.products
        own = (each for at, each in enumerate(decisions) if each.previous_product_id and at not in self._logged)
        for move in self._moves(own):
            if products[move.source].offer_count:
                self._unit.changes.edits.append(
                    Edit(f"ed_{next(self._ids)}", MATCHER, "regroup", self._at, moves=[move])
                )

    def _apply(self, edit: Edit, verdicts: Sequence[ReceivedVerdict]) -> tuple[Edit, Counter[str]]:
        former, unit = self._former, self._unit
        former.form()
        start, (given, lifted) = len(unit.changes.decisions), unit.verdicts.watch()
        keys = dict.fromkeys([*edit.offers, *(key for each in verdicts for key in (each.left, each.right))])
        named = [unit.offers[key] for key in keys if key in unit.offers]
        before = {each.product_id for each in named}
        ends = [apply_verdict(former, each, edit.edit_id) for each in verdicts]
        former.form(_reason([each for each, end in zip(verdicts, ends, strict=True) if end == "verdict"]))
        self._logged.update(range(start, len(unit.changes.decisions)))
        entry = replace(
            edit,
            at=self._at,
            offers=edit.offers | {each.key: each.offer.title[:LONGEST_QUOTE] for each in named[:LISTED_KEYS]},
            products=sorted(before | {each.product_id for each in named}),
            product_id=named[0].product_id if named else None,
            given=list(map(LoggedVerdict.of, given)),
            lifted=list(map(LoggedVerdict.of, lifted)),
            moves=self._moves(unit.changes.decisions[start:]),
        )
        return entry, Counter(ends)

    def _moves(self, decisions: Iterable[Decision]) -> list[Move]:
        products, moves = self._unit.products, dict[tuple[str, str], Move]()
        for each in decisions:
            if (source := each.previous_product_id) and (target := each.product_id):
                if (source, target) not in moves:
                    was, now = (products[own].canonical.title[:LONGEST_QUOTE] for own in (source, target))
                    moves[source, target] = Move(source, was, target, now, not products[target].born)
                (move := moves[source, target]).count += 1
                if move.count <= LISTED_KEYS:
                    move.keys.append(offer_key(each.shop, each.offer_id))
        return list(moves.values())


def _reason(applied: Sequence[ReceivedVerdict]) -> Reason | None:
    """It quotes one verdict: a "same" if there is any, since that says where offers have gone."""
    if not applied:
        return None
    quoted = min(applied, key=lambda each: (each.same is None, not each.same))
    reason = reason_for(quoted.reviewer, quoted.left, quoted.right, quoted.same)
    return Reason(reason.code, f"{reason.text}, in an edit of {len(applied):,} verdicts") if applied[1:] else reason
