"""An import's files, batch by batch: products, offers, assignments, ended products, and verdicts last."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

import msgspec
from msgspec.structs import asdict

from offermatch.schemas.events import DeadLetter, Origin
from offermatch.services.domain.batches import batched, message_bytes
from offermatch.services.domain.changes import ReceivedVerdict, Refusal
from offermatch.services.domain.offers import LastSeen, Message, Offer, Profile, Update, offer_key
from offermatch.services.domain.packing import pack
from offermatch.services.domain.products import StandingVerdict
from offermatch.services.domain.questions import Answer
from offermatch.services.domain.read_limit import ReadTooMuch, in_parts
from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.feed import Feed
from offermatch.services.feeds.files import Tallies, located_updates, verdict_messages
from offermatch.services.feeds.validation import refuse
from offermatch.services.feeds.verdicts import read_verdict
from offermatch.services.maintenance.export_format import Items, ProductState, Sources
from offermatch.services.maintenance.loading import Load
from offermatch.services.maintenance.plan import Place, Plan
from offermatch.services.matcher import Matcher
from offermatch.services.records import membership

AT_ONCE = 2_048
Row = TypeVar("Row")
Located = Sequence[tuple[Origin, Update]]


@dataclass
class Imported:
    counts: Counter[str] = field(default_factory=Counter)
    first_unmet: str | None = None  # an assigned offer that neither a feed nor the catalog holds
    seconds: float = 0  # without loading the model
    feeds: Tallies = field(default_factory=dict)


@dataclass
class Importer:
    matcher: Matcher
    plan: Plan
    sources: Sources
    refused: Callable[[DeadLetter], None]
    done: Imported
    background: ThreadPoolExecutor
    _ready: dict[str, Profile] = field(default_factory=dict)  # of the batch in hand
    _objections: list[DeadLetter] = field(default_factory=list)  # likewise

    def batches(self) -> Iterator[None]:
        """Yields after each commit."""
        if products := self.sources.products:
            columns = {"offer_id": "product_id", **products.hints.columns}
            hints = replace(products.hints, columns=columns, shared=True, needs_ids=True, ignored=("*",))
            yield from self._stored(self._products, self._read([Feed(products.path, "products", hints)]))
        yield from self._stored(self._offers, self._understood_ahead(self._read(self.sources.offers)))
        yield from self._stored(self._reassign, batched(self.plan.unmet(), AT_ONCE))
        yield from self._stored(self._ended, batched(self.plan.ended(), AT_ONCE))
        verdicts = verdict_messages(self.sources.verdicts, None, {})
        yield from self._stored(self._verdicts, batched(verdicts, AT_ONCE, message_bytes))

    def _stored(self, store: Callable[[Sequence[Row]], None], batches: Iterator[Sequence[Row]]) -> Iterator[None]:
        def attempt(rows: Sequence[Row]) -> None:
            """One that is given up counts and reports nothing, since its halves will."""
            counts, self._objections = self.done.counts.copy(), []
            try:
                store(rows)
            except ReadTooMuch:
                self.done.counts = counts
                raise
            for letter in self._objections:
                self._refuse(letter)

        for batch in batches:
            yield from in_parts(attempt, batch)

    def _read(self, feeds: Sequence[Feed]) -> Iterator[Located]:
        return batched(
            located_updates(feeds, self._refuse, self.done.feeds), AT_ONCE, lambda row: len(pack(row[1].offer))
        )

    def _refuse(self, letter: DeadLetter) -> None:
        self.done.counts["refused"] += 1
        self.refused(letter)

    def _load(self) -> Load:
        return Load(self.matcher.catalog, self.sources.sequence)

    def _understood_ahead(self, batches: Iterator[Located]) -> Iterator[Located]:
        """While one batch is stored, the next is read and encoded."""
        rows: Located = []
        for following in chain(batches, [[]]):
            coming = self.background.submit(self._understand, [each.offer for _, each in following if each.offer])
            if rows:
                yield rows
            rows, self._ready = following, {profile.key: profile for profile in coming.result()}

    def _profiles(self, offers: Sequence[Offer]) -> list[Profile]:
        ready = [self._ready.get(offer_key(offer.shop, offer.offer_id)) for offer in offers]
        fitting = [each for each, offer in zip(ready, offers, strict=True) if each and each.offer is offer]
        return fitting if len(fitting) == len(offers) else self._understand(offers)

    def _understand(self, offers: Sequence[Offer]) -> list[Profile]:
        with self.matcher.step("extract"):
            return self.matcher.encode(offers, self.matcher.extractor.read(offers))

    def _products(self, rows: Located) -> None:
        offers = {
            update.offer.offer_id: membership.as_reference_offer(update.offer) for _, update in rows if update.offer
        }
        load, states = self._load(), self.plan.states(offers)
        load.unit.recall_offers(list(map(membership.reference_key, offers)))
        load.unit.recall_products(offers)
        new = []
        for product_id, offer in offers.items():
            known = load.unit.offers.get(membership.reference_key(product_id))
            self.done.counts["unchanged" if known and known.offer == offer else "products"] += 1
            if not (known and known.offer == offer) and (
                product_id not in states or states[product_id].has_reference_offer
            ):
                new.append(offer)
        for profile in self._profiles(new):
            load.put(profile, Place(profile.offer.offer_id), states.get(profile.offer.offer_id), [])
        load.save()

    def _offers(self, rows: Located) -> None:
        latest = self._latest(rows)
        self.plan.mark_met([update.key for _, update in rows])
        if deletions := [Message(as_message(update), origin) for origin, update in latest if not update.offer]:
            self.matcher.settle(self.matcher.prepare(deletions))
        self._place([(origin, update) for origin, update in latest if update.offer])

    def _latest(self, rows: Located) -> Located:
        """Each offer's last version, unless the catalog has seen a later one."""
        times = {key: each.updated_at for key, each in self.matcher.catalog.last_seen([u.key for _, u in rows]).items()}
        latest = {}
        for origin, update in rows:
            if (last := times.get(update.key)) is not None and update.updated_at is None:
                update.updated_at = last
            if last is not None and update.updated_at is not None and update.updated_at < last:
                self.done.counts["stale"] += 1
            else:
                latest[update.key], times[update.key] = (origin, update), update.updated_at
        return list(latest.values())

    def _reassign(self, keys: Sequence[str]) -> None:
        """Assigned offers that no feed held may be in the catalog already."""
        seen, origin = self.matcher.catalog.last_seen(keys), Origin(file=str(self.sources.assignments), line=0)
        known = {key: Update(key, each.offer, each.updated_at, []) for key, each in seen.items() if each.offer}
        if unknown := [key for key in keys if key not in known]:
            self.done.counts["assignments without an offer"] += len(unknown)
            self.done.first_unmet = self.done.first_unmet or unknown[0]
        self._place([(origin, update) for update in known.values()])

    def _place(self, rows: Located) -> None:
        load, places = self._load(), self.plan.places([update.key for _, update in rows])
        product_ids = {place.product_id for place in places.values()}
        load.unit.recall_offers(places)
        load.unit.recall_products(product_ids)
        load.unit.verdicts.recall(places)
        new = {}
        for origin, update in rows:
            place, known = places.get(update.key), load.unit.offers.get(update.key)
            if not place:
                self.done.counts["offers without an assignment"] += 1
            elif known and (known.offer, known.product_id, known.placement) == (update.offer, *place[:2]):
                self.done.counts["unchanged"] += 1
            elif objection := load.objection(update.key, place.product_id, self.plan):
                self._objections.append(refuse(Message(as_message(update), origin), "contradiction", objection).letter)
            else:
                new[update.key] = update
        states = self.plan.states(product_ids)
        for profile in self._profiles([update.offer for update in new.values() if update.offer]):
            update, place = new[profile.key], places[profile.key]
            load.changes.seen[update.key] = LastSeen(update.offer, update.updated_at)
            if load.head.holding:
                load.changes.held[update.key] = None
            load.put(profile, place, states.get(place.product_id), [*update.warnings, *profile.extraction.warnings])
            self.done.counts["offers"] += 1
        load.save()

    def _ended(self, states: Sequence[ProductState]) -> None:
        load = self._load()
        load.unit.recall_products([state.product_id for state in states])
        for state in states:
            load.end(state)
        load.save()

    def _verdicts(self, messages: Sequence[Message]) -> None:
        load, ordinary = self._load(), []
        for message in messages:
            received = read_verdict(message)
            if isinstance(received, Refusal):
                self._objections.append(received.letter)
            elif self.sources.states and (standing := _on_a_deleted_offer(received)):
                load.restore(standing)
                self.done.counts["verdicts"] += 1
            else:
                ordinary.append(Answer(**asdict(message), inherited=True))
        load.save()
        ends = self.matcher.settle(self.matcher.prepare(ordinary))
        names = {"verdict": "verdicts", "repeat": "unchanged", "dead_letter": "verdicts refused as dead letters"}
        self.done.counts.update({names[end]: count for end, count in ends.items()})


def _on_a_deleted_offer(received: ReceivedVerdict) -> StandingVerdict | None:
    items = msgspec.json.decode(received.message.value or b"", type=Items).items
    return items and StandingVerdict(received.left, received.right, bool(received.same), received.reviewer, *items)
