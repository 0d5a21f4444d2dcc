"""Scores the products that a matcher gave a stream of offers."""

import heapq
from collections.abc import Mapping, Sequence

import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.evaluation.findings import WORST, Findings, Mistake
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import Shares, codes, mean_of
from offermatch.services.evaluation.outputs import Output
from offermatch.services.evaluation.replay import Arrival, replay


def require_rows(labels: Mapping[str, str], output: Output) -> None:
    """A run that lacks offers has more likely been given other feeds than left them out."""
    if missing := [key for key in labels if key not in output.products]:
        cause = f"{len(missing):,} of the {len(labels):,} labelled offers have no product in {output.path}"
        remedy = "Give each a row, if only with an empty product_id, or take it out of the labels."
        raise OffermatchError(f"{cause}, first {missing[0]}", remedy)


def score_stream(labels: Mapping[str, str], output: Output, imported: set[str]) -> Findings:
    """Offers with no label are left out. Shares are in the order of `labels`, and those of `imported` mean nothing."""
    keys = list(labels)
    if not any(map(output.products.get, keys)):
        cause = f"No labelled offer has a product in {output.path}, not even the first, {keys[0]}"
        raise OffermatchError(cause, "Check that it names shops and offers as the labels do.")
    # An unassigned offer is a product by itself. A number cannot equal any id.
    product_ids = [output.products.get(key) or at for at, key in enumerate(keys)]
    grouping = Grouping(codes(labels.values()), codes(product_ids), np.array([key in imported for key in keys]))
    found = Findings(grouping.measures() | {"review": mean_of(np.array([key in output.waiting for key in keys]))})

    log = replay(output, labels)
    if log.arrivals:
        numbers = dict(zip(product_ids, grouping.products.tolist(), strict=True))
        reviews = [
            (at, numbers[log.asked_about[key]])
            for at, key in enumerate(keys)
            if key in output.waiting and log.asked_about.get(key) in numbers
        ]
        found.measures["mean_f1_after_review"] = grouping.after_reviews(reviews).measures()["mean_f1"]
        arrivals = [log.arrivals.get(key) for key in keys]
        found.measures["top_1"] = Shares(
            np.array([bool(each and each.ranked_one_first) for each in arrivals]),
            np.array([bool(each and each.had_partner) for each in arrivals]),
        )
    for key, (decision, had_partner, right) in log.arrivals.items():
        found.titles[key] = decision.title
        found.findable += had_partner and key not in imported
        if decision.candidates and key not in imported:
            found.guesses.append((decision.candidates[0].probability, right))
    found.wrong, found.missed = _mistakes(grouping, keys, log.arrivals, output.waiting)
    return found


def _mistakes(
    grouping: Grouping, keys: Sequence[str], arrivals: Mapping[str, Arrival], waiting: set[str]
) -> tuple[list[Mistake], list[Mistake]]:
    """Only the first offer of each cell is at fault: the later ones rightly followed it."""
    turn = {key: at for at, key in enumerate(arrivals)}
    firsts: dict[int, int] = {}
    for at in sorted(range(len(keys)), key=lambda at: -1 if grouping.imported[at] else turn.get(keys[at], len(turn))):
        firsts.setdefault(grouping.cells[at], at)

    def worst(groups: Sequence[int], spared: set[str], surest_first: int) -> list[Mistake]:
        """The cells that came to a group after another cell had."""
        founders: dict[int, int] = {}
        ranked = []
        for at in firsts.values():
            founder = founders.setdefault(groups[at], at)
            if founder != at and keys[at] not in spared and not grouping.imported[at]:
                mistake = Mistake(keys[at], keys[founder])
                if arrival := arrivals.get(keys[at]):
                    mistake.reasons, candidates = arrival.decision.reasons, arrival.decision.candidates
                    mistake.probability = candidates[0].probability if candidates else None
                harmed = grouping.cell_size[at] * grouping.cell_size[founder]
                ranked.append(((harmed, surest_first * (mistake.probability or 0)), mistake))
        return [mistake for _, mistake in heapq.nlargest(WORST, ranked, key=lambda each: each[0])]

    return worst(grouping.products.tolist(), set(), 1), worst(grouping.labels.tolist(), waiting, -1)
