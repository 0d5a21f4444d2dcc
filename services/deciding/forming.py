"""The one step that forms products: cluster around what has changed, and carry the result out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

from msgspec import Struct

from offermatch.schemas.events import Outcome, Reason
from offermatch.services.clustering.graph import ASKED
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import probability
from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.edges import EdgeWriter, Rows
from offermatch.services.deciding.grouping import Grouping, group
from offermatch.services.deciding.judgements import Judgement, judgement_of, name_deciding_tokens
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.deciding.product_ids import inherited_ids
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import Placement, Profile, StoredOffer
from offermatch.services.domain.vertices import Hold
from offermatch.services.pricing.check import UNCHECKED, PriceCheck
from offermatch.services.scoring.scorer import Candidate, Scorer
from offermatch.services.scoring.statistics import Statistics

MERGED = Reason("merged", "later offers showed that its product and this one are the same")
BETTER_FIT = Reason("better_fit", "it fits this product's offers better than those that it was with")
DISPLACED = Reason("displaced", "it no longer fits the offers that it was with")
REMATCHED = Reason("rematched", "a rematch judged it again")


class Arrival(Struct, gc=False):
    """A new offer, or a new version that reads differently. Its decision's place is kept for it."""

    profile: Profile
    row: Sequence[Candidate]
    warnings: list[str]
    slot: int
    previous_id: str | None = None
    home: str | None = None  # a product that it has left empty, and whose id it may keep


@dataclass
class Former:
    unit: UnitOfWork
    judge: Judge
    scorer: Scorer
    statistics: Statistics
    announce: Announcer
    ranks_all: bool = False  # also the products of hopeless candidates, for a look-up
    judgements: dict[str, Judgement] = field(default_factory=dict)  # of each offer's latest arrival
    ends: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.around, self.arrivals = Neighbourhood(self.unit, self.judge), dict[str, Arrival]()
        self.edges = EdgeWriter(self.around, self.scorer, self.statistics)
        self.loosened = set[str]()  # offers that a verdict has ceased to bind
        self._start, self._bereft = len(self.announce.decisions), set[int]()

    def arrive(self, arrival: Arrival, confirmed_in: str | None = None) -> None:
        key = arrival.profile.key
        self.arrivals[key], self.around.offers[key] = arrival, arrival.profile
        vertex = self.unit.graph.add(key, self.judge.stamp, 1.0)
        if confirmed_in:
            vertex.anchor, vertex.hold = confirmed_in, Hold.CONFIRMED

    def take_out(self, stored: StoredOffer) -> None:
        if stored.key in self.unit.graph.vertices:
            self._bereft |= self.unit.graph.neighbours([stored.key])
        self.unit.take_out(stored)

    def rematch(self, rows: Rows) -> None:
        """Stored offers get fresh edges, and only those hold them from now on."""
        self.around.touch(rows)
        self.around.release(rows)
        self.around.free.update(rows)
        self.around.incomplete.update(self.unit.offers[key].product_id for key in rows)
        self.edges.replace(self.edges.current(rows))
        self.edges.rescore(rows, ASKED)
        self.form(REMATCHED)

    def form(self, reason: Reason | None = None) -> None:
        """`reason` is given for every move, and for every review that opens or closes."""
        graph, around = self.unit.graph, self.around
        graph.recall_nodes(self._bereft)
        around.touch([graph.keys[node] for node in self._bereft if node in graph.keys])
        around.touch(self.loosened)
        for stored in filter(None, map(self.unit.offers.get, sorted(self.loosened))):
            around.dissolve(stored.product_id, complete=False)
        if around.touched or self.arrivals:
            around.include(around.companions(self.arrivals))
            rows = self.edges.current({key: each.row for key, each in self.arrivals.items()})
            self.edges.add_arrivals(rows)
            self._carry_out(group(around, self.edges.complete), rows, reason)
        self.__post_init__()

    def _carry_out(self, grouping: Grouping, rows: Rows, reason: Reason | None) -> None:
        unit, ids = self.unit, self._ids(grouping)
        reviews = {key: each.review_id for key in chain(*grouping.changed.values()) if (each := unit.offers.get(key))}
        moved = self._move(grouping, ids)
        self._place(grouping, ids, rows)
        self._ask(grouping, ids)
        self._announce_arrivals()
        # Splits come first and merges last, so that a consumer never sees conflicting offers in one product.
        merged = {
            key for key, previous in moved.items() if unit.products[previous].merged_into == unit.offers[key].product_id
        }
        parted = sorted(
            moved.keys() - merged,
            key=lambda key: (unit.offers[key].product_id in self.around.products, grouping.group_of[key], key),
        )
        start = len(self.announce.decisions)
        for key in parted:
            cause = BETTER_FIT if unit.offers[key].product_id in self.around.products else DISPLACED
            self.announce.change(unit, unit.offers[key], reason or cause, moved[key])
        self.announce.bring_forward(start, self._start)
        for key in filter(merged.__contains__, moved):
            self.announce.change(unit, unit.offers[key], reason or MERGED, moved[key])
        for key, review_id in reviews.items():
            if key not in moved and unit.offers[key].review_id != review_id:
                self.announce.change(unit, unit.offers[key], reason)

    def _ids(self, grouping: Grouping) -> dict[int, str]:
        """Of every changed group, and of each that one asks about."""
        unit = self.unit
        ids, heirs = inherited_ids(self.around, grouping)
        for name, keys in grouping.changed.items():
            if name not in ids:
                homes = (self.arrivals[key].home for key in keys if key in self.arrivals)
                ids[name] = next(filter(None, homes), None) or unit.new_product(self.around.offers[keys[0]])
        for product_id, heir in heirs.items():
            if ids[heir] != product_id:
                unit.change(product_id).merged_into = ids[heir]
        asked = {other for other, _ in grouping.clusters.questions.values()} - ids.keys()
        return ids | {other: unit.offers[grouping.keys[other]].product_id for other in asked}

    def _move(self, grouping: Grouping, ids: Mapping[int, str]) -> dict[str, str]:
        """Returns, for each offer that moved, the product that it left."""
        unit, targets, blocks = self.unit, dict[str, str](), dict[str, str]()
        for name, keys in grouping.changed.items():
            for stored in filter(None, map(unit.offers.get, keys)):
                if stored.product_id != ids[name]:
                    targets[stored.key] = ids[name]
                    blocks |= {stored.product_id: ids[name]} if self.around.is_block(stored) else {}
        unread = [each for each in unit.all_members(blocks) if each.key not in grouping.places]
        targets |= {each.key: blocks[each.product_id] for each in unread}
        moved = dict(sorted(((key, unit.offers[key].product_id) for key in targets), key=itemgetter(1)))
        for key in moved:
            unit.move(unit.offers[key], targets[key])
        for stored in map(unit.offers.__getitem__, moved):
            alone = unit.products[stored.product_id].offer_count == 1
            stored.placement = (
                "confirmed" if self._is_confirmed(stored.key, stored.product_id) else "new" if alone else "match"
            )
        return moved

    def _place(self, grouping: Grouping, ids: Mapping[int, str], rows: Rows) -> None:
        unit, judged = self.unit, list[tuple[Profile, Placement, PriceCheck]]()
        for key, arrival in self.arrivals.items():
            name, profile = grouping.group_of[key], arrival.profile
            product, question = unit.products[ids[name]], grouping.clusters.questions.get(name)
            placement: Placement = (
                "review" if question and grouping.changed[name][0] == key else "match" if product.offer_count else "new"
            )
            against = unit.products[ids[question[0]]] if question and placement == "review" else product
            price = UNCHECKED if placement == "new" else self.judge.check_price(profile.offer, against.quotes.values())
            unit.place(
                profile, ids[name], "confirmed" if self._is_confirmed(key, ids[name]) else placement, price.status
            )
            unmatched = placement == "match" and unit.is_unmatched(ids[name])
            judged.append((profile, "new", UNCHECKED) if unmatched else (profile, placement, price))
        # A closed catalog ranks every candidate's product, and an open one the first beside those that it has read.
        shown = (
            each.profile.key
            for key in self.arrivals
            for each in rows[key][: None if unit.closed or self.ranks_all else 1]
        )
        unit.recall_products({unit.offers[key].product_id for key in shown})
        for profile, placement, price in judged:
            self.judgements[profile.key] = judgement_of(
                self.around, grouping, profile, rows[profile.key], placement, price, self.ranks_all
            )
        if self.scorer.blame:
            name_deciding_tokens([self.judgements[key] for key in self.arrivals], self.scorer.blame, self.statistics)

    def _ask(self, grouping: Grouping, ids: Mapping[int, str]) -> None:
        """A group's oldest offer asks for it. A review that is still the same question stays open."""
        unit = self.unit
        for name, keys in grouping.changed.items():
            other, log_odds = grouping.clusters.questions.get(name, (-1, 0.0))
            if review_id := unit.products[ids[name]].review_id:
                review = unit.reviews[review_id]
                if review.key == keys[0] and unit.survivor(review.other_product_id) == ids.get(other):
                    continue
                unit.close_review(unit.offers[review.key])
            if other in ids:
                unit.open_review(unit.offers[keys[0]], ids[other], probability(log_odds))

    def _announce_arrivals(self) -> None:
        for key, arrival in self.arrivals.items():
            stored, judgement = self.unit.offers[key], self.judgements[key]
            outcome: Outcome = judgement.placement
            moved = arrival.previous_id not in (None, stored.product_id)
            if arrival.previous_id and outcome != "review":
                outcome = "moved" if moved else "updated"
            if outcome in ("new", "moved") and self.unit.is_unmatched(stored.product_id):
                outcome = "unmatched"
            decision = self.announce(stored, outcome, arrival.warnings, arrival.slot)
            decision.previous_product_id = arrival.previous_id if moved else None
            self.announce.explain(decision, judgement)
            self.ends[outcome] += 1

    def _is_confirmed(self, key: str, product_id: str) -> bool:
        vertex = self.unit.graph.vertices.get(key)
        return vertex is not None and vertex.hold == Hold.CONFIRMED and vertex.anchor == product_id
