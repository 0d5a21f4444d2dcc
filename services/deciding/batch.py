"""Step 7 for a whole batch: its messages, in order, against one ledger."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.decider import Decider
from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.moving import Mover
from offermatch.services.deciding.ranking import Ranking, worth_deciding
from offermatch.services.deciding.resemblance import look_again
from offermatch.services.deciding.rulings import Rulings
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.changes import Changes, place_of
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.ingest.change_detection import Work
from offermatch.services.scoring.scorer import Scorer


class Decided(NamedTuple):
    changes: Changes
    ends: Counter[str]  # how many messages came to each end
    consulted: set[str]  # the offers and products that the changes rest on


def decide(work: Work, ranking: Ranking, read: Excerpts, judge: Judge, scorer: Scorer, model: str) -> Decided:
    """The ranking is of the offers that `work` has to match, in their order."""
    profiles = dict(zip(work.to_match, ranking.profiles, strict=True))
    ranked = dict(zip(work.to_match, map(worth_deciding, ranking.rows), strict=True))
    changes = Changes(seen=work.seen, refusals=list(work.refusals), positions=work.positions, held=work.held)
    unit = UnitOfWork(read, changes, fresh_ids())
    judged = {key for received in work.rulings.values() for key in (received.left, received.right)}
    unit.recall(read.offers({update.key for update in work.updates.values()} | judged, ranked.values()))
    changes.as_read = {key: place_of(unit.offers[key]) for key in work.keys if key in unit.offers}
    unit.verdicts.recall({profile.key for profile in profiles.values()} | judged)

    announce = Announcer(changes.decisions, model, datetime.now(UTC).isoformat(timespec="milliseconds"))
    mover = Mover(unit, announce)
    second_thoughts = SecondThoughts(unit, judge, mover, partial(scorer.score, weights=ranking.weights))
    decider, rulings = Decider(unit, judge, announce, second_thoughts), Rulings(unit, judge, mover, second_thoughts)
    ends = work.skipped + Counter(dead_letter=len(work.refusals))
    for at in sorted(work.updates | work.rulings):
        if at in work.rulings:
            ends[rulings.apply(work.rulings[at])] += 1
        else:
            ends[decider.apply(work.updates[at], profiles.get(at), ranked.get(at, ()))] += 1
    look_again(second_thoughts, profiles, ranked)
    decider.finish()
    return Decided(changes, ends, unit.products.keys() | unit.verdicts.consulted | work.keys | judged)
