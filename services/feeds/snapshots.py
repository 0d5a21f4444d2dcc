"""Feeds that list all of a shop's offers. They are read once before anything is applied, to see what they lack."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import orjson

from offermatch.schemas.events import Origin
from offermatch.services.domain.batches import batched, message_bytes
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Update, offer_key, split_key
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.feed import Feed
from offermatch.services.feeds.files import Tallies, messages
from offermatch.services.feeds.finishing import has_own_id
from offermatch.services.feeds.validation import identify, validate

MOST_CHANGED = 0.2  # of a shop's offers
_AT_ONCE = 4_096
_REMEDY = "Nothing was applied. Get a whole copy or, if this one is right, add --force."


@dataclass
class Snapshot:
    feeds: list[Feed]  # as they are to be read
    missing: dict[str, str] = field(default_factory=dict)  # offer keys, each with its shop's feed
    warnings: list[str] = field(default_factory=list)

    def removals(self) -> Iterator[Message]:
        for key, file in self.missing.items():
            yield Message(as_message(Update(key, None, None, [])), Origin(file=file))


@dataclass
class _Survey:
    catalog: Catalog
    force: bool
    files: dict[str, str] = field(default_factory=dict)  # by shop
    unsure: dict[str, str] = field(default_factory=dict)  # shops of which nothing can be called missing, and why
    listed: set[str] = field(default_factory=set)
    altered: set[str] = field(default_factory=set)  # live offers that the feeds delete, or make another item of

    def read(self, feed: Feed) -> None:
        tallies, now, shops, doubt = Tallies(), time.time(), set[str](), None
        for batch in batched(messages([feed], None, tallies), _AT_ONCE, message_bytes):
            valid = []
            for message in batch:
                if not isinstance(checked := validate(message, now), Refusal):
                    valid.append(checked)
                elif key := _named_by(message):
                    self.listed.add(key)
                else:
                    doubt = doubt or f"line {message.origin.line} of {feed.name} is bad, and could be any offer"
            shops.update(split_key(update.key)[0] for update in valid)
            list(in_parts(self._compare, valid))
        tally = tallies[feed.name]
        if not tally.ended:
            doubt = f"{feed.name} is cut off or damaged after {tally.rows:,} rows"
        if not self.force and not (tally.ended and shops):
            raise OffermatchError(doubt if doubt and not tally.ended else f"{feed.name} holds no offer", _REMEDY)
        for shop in shops or {feed.default_shop}:
            self.files[shop] = feed.name
            if doubt:
                self.unsure[shop] = doubt

    def _compare(self, updates: Sequence[Update]) -> None:
        known = self.catalog.last_seen({update.key for update in updates})
        for update in updates:
            self.listed.add(update.key)
            before = known[update.key].offer if update.key in known else None
            if before and (not update.offer or update.offer.item() != before.item()):
                self.altered.add(update.key)
            else:
                self.altered.discard(update.key)


def take_snapshot(feeds: Sequence[Feed], catalog: Catalog, force: bool) -> Snapshot:
    """Raises OffermatchError for a feed that is empty or cut off, or changes too much of a shop, unless forced."""
    survey, snapshot = _Survey(catalog, force), Snapshot([replace(feed, may_break_off=True) for feed in feeds])
    for feed in snapshot.feeds:
        if not feed.path.is_file():
            raise OffermatchError(f"{feed.name} is a pipe, and --snapshot reads a feed twice", "Save it to a file.")
        survey.read(feed)
    live = Counter[str]()
    for row in catalog.assignments():
        if (shop := row["shop"]) in survey.files:
            live[shop] += 1
            if shop not in survey.unsure and (key := offer_key(shop, row["offer_id"])) not in survey.listed:
                snapshot.missing[key] = survey.files[shop]
    missing, altered = _by_shop(snapshot.missing), _by_shop(survey.altered)
    for shop, count in live.items():
        if not force and missing[shop] + altered[shop] > MOST_CHANGED * count:
            changes = f"lacks {missing[shop]:,} and rewrites or deletes {altered[shop]:,}"
            cause = f"{survey.files[shop]} {changes} of the {count:,} offers of {shop}, over {MOST_CHANGED:.0%}"
            raise OffermatchError(cause, _REMEDY)
    snapshot.warnings = [f"No offer was removed as missing: {why}." for why in dict.fromkeys(survey.unsure.values())]
    return replace(snapshot, feeds=snapshot.feeds if force else list(feeds))


def _named_by(bad: Message) -> str | None:
    """The key of the offer that a bad row stands for, if the row still shows it."""
    with suppress(orjson.JSONDecodeError, BadMessage):
        fields = orjson.loads(bad.value or b"")
        if isinstance(fields, dict) and isinstance(cells := fields.get("row", fields), dict) and has_own_id(cells):
            return offer_key(*identify(bad.shop or cells.get("shop"), cells["offer_id"]))
    return None


def _by_shop(keys: Collection[str]) -> Counter[str]:
    return Counter(split_key(key)[0] for key in keys)
