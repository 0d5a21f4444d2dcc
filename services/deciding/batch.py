"""Step 7 for a whole batch: its messages, in order, against one unit of work."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.decider import Decider
from offermatch.services.deciding.edit_entries import EditWriter
from offermatch.services.deciding.forming import Former
from offermatch.services.deciding.judgements import Judgement
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.changes import Changes, Head, place_of
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.ports import Catalog
from offermatch.services.ingest.change_detection import Work
from offermatch.services.scoring.scorer import Scorer


class Decided(NamedTuple):
    changes: Changes
    ends: Counter[str]  # how many messages came to each end
    consulted: set[str]  # the offers and products that the changes rest on
    judgements: dict[str, Judgement]


def decide(
    work: Work,
    ranking: Ranking,
    catalog: Catalog,
    head: Head,
    judge: Judge,
    scorer: Scorer,
    edit: Edit | None,
    ranks_all: bool = False,
) -> Decided:
    """The ranking is of the offers that `work` has to match, in their order.

    With an `edit`, all the messages are that one edit, which is refused whole if any of them is.
    """
    profiles = dict(zip(work.to_match, ranking.profiles, strict=True))
    ranked = dict(zip(work.to_match, ranking.rows, strict=True))
    changes = Changes(seen=work.seen, refusals=list(work.refusals), positions=work.positions, held=work.held)
    changes.increments = ranking.increments
    unit = UnitOfWork(catalog, changes, head)
    judged = {key for received in work.rulings.values() for key in (received.left, received.right)}
    judged.update(edit.offers if edit else ())
    unit.recall_offers({update.key for update in work.updates.values()} | judged, ranking.rows)
    changes.as_read = {key: place_of(unit.offers[key]) for key in work.keys if key in unit.offers}
    unit.verdicts.recall({profile.key for profile in profiles.values()} | judged)
    leaving = (each.key for at, each in work.updates.items() if at in profiles or not each.offer)
    unit.graph.recall(filter(unit.offers.__contains__, leaving))

    announce = Announcer(changes.decisions, judge.model, datetime.now(UTC).isoformat(timespec="milliseconds"))
    former = Former(
        unit, judge, replace(scorer, blame=ranking.blame or scorer.blame), ranking.statistics, announce, ranks_all
    )
    decider, ends = Decider(former), work.skipped + Counter(dead_letter=len(work.refusals))
    log = EditWriter(former)
    for at in sorted(work.updates if edit else work.updates | work.rulings):
        if at in work.rulings:
            ends += log.apply_message(work.rulings[at])
        else:
            decider.apply(work.updates[at], profiles.get(at), ranked.get(at, ()))
    if edit:
        ends += log.apply(edit, list(work.rulings.values()))
        if changes.refusals:
            raise EditRefused(f"That cannot stand: {changes.refusals[0].letter.detail}", "Nothing has changed.")
    former.form()
    log.log_regroupings()
    unit.finish(announce)
    return Decided(changes, ends + former.ends, unit.consulted() | work.keys | judged, former.judgements)
