"""Plays a decision log again, to judge each ranking against the catalog as it then stood."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from offermatch.services.domain.offers import offer_key
from offermatch.services.evaluation.outputs import Logged, Output


class Arrival(NamedTuple):
    decision: Logged
    had_partner: bool
    ranked_one_first: bool


@dataclass
class Replay:
    """Of the labelled offers only, by key."""

    arrivals: dict[str, Arrival] = field(default_factory=dict)  # the first time that each was scored
    asked_about: dict[str, str] = field(default_factory=dict)  # the product in each one's latest review


def replay(output: Output, labels: Mapping[str, str]) -> Replay:
    """A shadow run's log starts with offers in the catalog. A first pass tells which, and they are counted too."""
    found, began = _replay(output, labels, {})
    earlier = {key: product_id for key, product_id in (output.products | began).items() if product_id}
    return _replay(output, labels, earlier)[0] if earlier and found.arrivals else found


def _replay(output: Output, labels: Mapping[str, str], placed: dict[str, str]) -> tuple[Replay, dict[str, str | None]]:
    """Also returns the product that each logged offer had before its first decision."""
    found, began = Replay(), dict[str, str | None]()
    held, sizes, present = Counter[tuple[str, str]](), Counter[str](), Counter[str | None]()

    def count(key: str, product_id: str, change: int) -> None:
        sizes[product_id] += change
        if key in labels:
            held[product_id, labels[key]] += change
            present[labels[key]] += change

    for key, product_id in placed.items():
        count(key, product_id, 1)
    for decision in output.decisions():
        key = offer_key(decision.shop, decision.offer_id)
        began.setdefault(key, decision.product_id if decision.outcome == "updated" else decision.previous_product_id)
        if key in placed:
            count(key, placed.pop(key), -1)
        if key in labels and decision.candidates is not None:
            first = decision.candidates[0].product_id if decision.candidates else ""
            # A merge may be logged before the decision that brought it about.
            standing = next((each for each in output.successors(first) if sizes[each]), first)
            arrival = Arrival(decision, present[labels[key]] > 0, held[standing, labels[key]] > 0)
            found.arrivals.setdefault(key, arrival)
            if decision.outcome == "review":
                found.asked_about[key] = output.successors(first)[-1]
        if decision.product_id:
            placed[key] = decision.product_id
            count(key, decision.product_id, 1)
    return found, began
