"""A model's answers become verdicts, which take the matcher's own path. They can all be taken back."""

from collections import Counter
from collections.abc import Callable, Sequence

from offermatch.schemas.events import Origin, to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.catalog.model_answers import AnswerLog, Said
from offermatch.services.domain.batches import batched
from offermatch.services.domain.model_answers import AskedPair
from offermatch.services.domain.offers import Message, split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import Answer
from offermatch.services.domain.reviewers import MODEL_PREFIX
from offermatch.services.review.asking import gist

Settle = Callable[[Sequence[Message]], object]
Progress = Callable[[str, int, int], object]  # a stage, how much of it is done, and its size

AT_ONCE = 64  # questions, or retractions, in a commit: workers wait for it


def apply_answers(catalog: Catalog, settle: Settle, model: str) -> Counter[str]:
    """All that wait. The verdicts commit first, so after a kill they are only given again, as repeats."""
    log, ends = AnswerLog(catalog), dict[tuple[str, str], str]()  # by pair, since two questions may name one
    while waiting := log.unapplied(model, AT_ONCE):
        # "Different" goes first: it is then the match that fails, if two answers disagree.
        current = sorted(_as_asked(catalog, waiting), key=lambda each: bool(each[1].says(each[0].place)))
        settle([_message(pair.left_key, pair.right_key, answer.says(pair.place), model) for pair, answer in current])
        verdicts = catalog.verdicts({pair.left_key for pair, _ in current})
        held = {each.keys: each.same for each in verdicts if each.reviewer == MODEL_PREFIX + model}
        applied = [pair for pair, answer in current if held.get(_keys(pair)) == answer.says(pair.place)]
        refused = [pair for pair, _ in waiting if pair not in applied]
        log.mark(applied, state="applied")
        log.mark(refused, state="refused")
        ends |= {_keys(pair): "same" if held[_keys(pair)] else "different" for pair in applied}
        for pair in refused:
            ends.setdefault(_keys(pair), "refused")
    return Counter(ends.values())


def withdraw(catalog: Catalog, settle: Settle, model: str, progress: Progress = lambda *_: None) -> int:
    """Its verdicts and its suggestions. Returns how many verdicts there were."""
    log = AnswerLog(catalog)
    log.withdraw(model)
    # The matches go first, or products would join for a moment where a "different" has gone.
    verdicts = sorted(log.verdicts_by(MODEL_PREFIX + model), key=lambda each: not each[2])
    for number, some in enumerate(batched(verdicts, AT_ONCE)):
        progress("withdrawing", number * AT_ONCE, len(verdicts))
        settle([_message(left, right, None, model) for left, right, _ in some])
    return len(verdicts)


def _as_asked(catalog: Catalog, waiting: Sequence[Said]) -> list[Said]:
    """Those whose offers are still there, and read as they did."""
    offers = catalog.offers({key for pair, _ in waiting for key in _keys(pair)})
    present = (each for each in waiting if {*_keys(each[0])} <= offers.keys())
    return [(pair, answer) for pair, answer in present if gist(*map(offers.__getitem__, _keys(pair))) == pair.gist]


def _keys(pair: AskedPair) -> tuple[str, str]:
    return min(pair.left_key, pair.right_key), max(pair.left_key, pair.right_key)


def _message(left: str, right: str, same: bool | None, model: str) -> Answer:
    verdict = Verdict(OfferReference(*split_key(left)), OfferReference(*split_key(right)), same, MODEL_PREFIX + model)
    return Answer(to_json(verdict), Origin(file="model review"), verdict=True, advisory=True)
