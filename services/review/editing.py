"""Edits that no question asked for: a merge, a move, a split, a word on two offers, or a new offer."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.offers import REFERENCE_SHOP, Message, StoredOffer
from offermatch.services.domain.products import ProductSummary, StandingVerdict
from offermatch.services.feeds.validation import validate
from offermatch.services.records.membership import summary_of
from offermatch.services.review.asking import closest
from offermatch.services.review.objections import Consent, Side, conflicts_among, insist, partings, ties
from offermatch.services.review.recording import ORIGIN, Recorder, Unknown, WriteKey, verdict_message
from offermatch.services.review.sampling import reopen_retracted

COMPARED = 200  # members of each side, to pick the two that a verdict names
MOST_PRODUCTS, MOST_OFFERS = 200, 1_000  # in one edit
MOST_REHEARSALS = 5
UNASKED = Consent()

Offers = Sequence[StoredOffer]


class Unreadable(EditRefused):
    """The offer is not valid."""


class Editor(Recorder):
    """Each call gives its entry in the log, or raises `EditRefused` and changes nothing."""

    def merge(
        self, product_ids: Sequence[str], reviewer: str, key: WriteKey | None = None, consent: Consent = UNASKED
    ) -> Edit:
        return self._once("merge", reviewer, key, lambda entry: self._merge(entry, product_ids, consent))

    def move(
        self, keys: Collection[str], to: str, reviewer: str, key: WriteKey | None = None, consent: Consent = UNASKED
    ) -> Edit:
        """Just these offers join that product."""
        return self._once("move", reviewer, key, lambda entry: self._move(entry, keys, to, consent))

    def split(
        self, keys: Collection[str], reviewer: str, key: WriteKey | None = None, consent: Consent = UNASKED
    ) -> Edit:
        """Just these offers leave the rest of their product."""
        return self._once("split", reviewer, key, lambda entry: self._split(entry, keys, consent))

    def rule(self, left: str, right: str, same: bool | None, reviewer: str, key: WriteKey | None = None) -> Edit:
        def work(entry: Edit) -> None:
            if left == right:
                raise EditRefused("A verdict needs two offers", "Name another.")
            self.offers([] if same is None else [left, right])
            self._commit(entry, [verdict_message(left, right, same, entry.reviewer)])
            if same is None:
                reopen_retracted(self.catalog, self.clock())

        return self._once("retract" if same is None else "verdict", reviewer, key, work)

    def add(self, fields: Mapping[str, object], reviewer: str, key: WriteKey | None = None) -> Edit:
        """A new offer. It never replaces a shop's own listing."""

        def work(entry: Edit) -> None:
            update = validate(message := Message(msgspec.json.encode(fields), ORIGIN), entry.at)
            if isinstance(update, Refusal):
                raise Unreadable(f"The offer cannot be read: {update.letter.detail}", "Nothing has changed.")
            if self.catalog.offers([update.key]):
                raise EditRefused(f"The catalog already has the offer {update.key}", "Give another id.")
            self._commit(replace(entry, offers={update.key: ""}), [message])

        return self._once("add", reviewer, key, work)

    def _merge(self, entry: Edit, product_ids: Sequence[str], consent: Consent) -> None:
        if not 2 <= len(set(product_ids)) <= MOST_PRODUCTS:
            raise EditRefused(f"A merge needs from 2 to {MOST_PRODUCTS} products", "Choose those that are the same.")
        members = self._members(product_ids)
        found = self.catalog.products(members)
        products = [found[each] for each in members]
        first = next((each for each in products if each.imported), max(products, key=lambda each: each.offer_count))
        lifted = partings(Verdicts.of(self.catalog), {key for each in products for key in each.judged})
        sides = [_side(each, members[each.product_id]) for each in products]
        insist(consent, conflicts_among(self.matcher.judge, sides), lifted)
        messages, home = _retractions(lifted, entry), members[first.product_id]
        for other in (each for each in products if each is not first):
            if not other.imported:
                messages.append(_verdict(members[other.product_id], home, True, entry))
            # Two imported products never merge, so each offer of the second is moved. That one stays behind.
            elif offers := _listed(self.catalog.members([other.product_id], None).values()):
                messages += [_verdict([each], home, True, entry, leaves=True) for each in offers]
            else:
                cause = f"{other.product_id} is imported and has no offers to move"
                raise EditRefused(cause, "Merge them the other way round.")
        self._gather(entry, messages, home, _listed(each for offers in members.values() for each in offers), [])

    def _move(self, entry: Edit, keys: Collection[str], to: str, consent: Consent) -> None:
        home, product = self._members([to])[to], self.catalog.products([to])[to]
        leaving = {key: each for key, each in self._chosen(keys).items() if each.product_id != to}
        if not leaving:
            raise EditRefused("A move needs offers that are not in that product yet", "Choose those that belong there.")
        staying, verdicts = self._rest(leaving), Verdicts.of(self.catalog)
        cut = ties(verdicts, leaving, staying)
        lifted = cut + partings(verdicts, {*leaving, *product.judged})
        movers = list(leaving.values())
        sides = [_side(summary_of(movers), movers), _side(product, home)]
        insist(consent, conflicts_among(self.matcher.judge, sides), lifted)
        messages = _retractions(lifted, entry) + _partings(movers, list(staying.values()), entry)
        messages += [_verdict([each], home, True, entry, leaves=True) for each in movers]
        messages += self._retied(entry, messages, cut, staying)
        self._gather(entry, messages, home, [*movers, *_listed(home)], _listed(staying.values()))

    def _split(self, entry: Edit, keys: Collection[str], consent: Consent) -> None:
        leaving = self._chosen(keys)
        staying = self._rest(leaving)
        if len({each.product_id for each in leaving.values()}) != 1 or not staying:
            cause = "A split needs some, but not all, of one product's offers"
            raise EditRefused(cause, "Choose those that do not belong.")
        insist(consent, [], lifted := ties(Verdicts.of(self.catalog), leaving, staying))
        messages = _retractions(lifted, entry) + _partings(list(leaving.values()), list(staying.values()), entry)
        entry = replace(entry, offers={next(iter(leaving)): ""})
        self._commit(entry, messages + self._retied(entry, messages, lifted, staying))

    def _retied(
        self, entry: Edit, messages: list[Message], cut: Sequence[StandingVerdict], staying: Mapping[str, StoredOffer]
    ) -> list[Message]:
        """A merge may rest on verdicts on a leaving offer. Offers that would part without those get new ones."""
        loosened = {staying[key].product_id for each in cut for key in each.keys if key in staying}
        rests = [
            _listed(each for each in staying.values() if each.product_id == product) for product in sorted(loosened)
        ]
        added: list[Message] = []
        for _ in range(MOST_REHEARSALS if rests else 0):
            after, count = self._rehearse(entry, messages + added).offers, len(added)
            for rest in filter(None, rests):
                main, *others = _parts(rest, after)
                # One verdict usually brings a whole part back. Where it has not, each offer gets its own.
                strays = [[each] for part in others for each in part] if count else others
                added += [_verdict(part, main, True, entry, leaves=True) for part in strays]
            if len(added) == count:
                break
        return added

    def _gather(self, entry: Edit, messages: list[Message], home: Offers, wanted: Offers, unwanted: Offers) -> None:
        """A verdict binds only the offers that it names. Any other that would end up misplaced gets one too."""
        anchor = (_listed(home) or home)[0]
        entry = replace(entry, offers={anchor.key: ""})
        for _ in range(MOST_REHEARSALS):
            after = self._rehearse(entry, messages).offers
            places = {each.key: (after.get(each.key) or each).product_id for each in (anchor, *wanted, *unwanted)}
            strays = [(each, True) for each in wanted if places[each.key] != places[anchor.key]]
            strays += [(each, False) for each in unwanted if places[each.key] == places[anchor.key]]
            if not strays:
                return self._commit(entry, messages)
            messages += [_verdict([each], [anchor], same, entry, leaves=True) for each, same in strays]
        raise EditRefused("Not all of these offers can be put in one product", "Try fewer at once.")

    def _members(self, product_ids: Iterable[str]) -> dict[str, list[StoredOffer]]:
        members = {each: list(self.catalog.members([each], COMPARED).values()) for each in dict.fromkeys(product_ids)}
        if missing := next((each for each, offers in members.items() if not offers), None):
            raise Unknown(f"The catalog has no product {missing}", "It may have been merged: load the page again.")
        return members

    def _chosen(self, keys: Collection[str]) -> dict[str, StoredOffer]:
        if len(keys) > MOST_OFFERS:
            raise EditRefused(f"One edit takes at most {MOST_OFFERS:,} offers", "Choose fewer at once.")
        return self.offers(keys)

    def _rest(self, leaving: Mapping[str, StoredOffer]) -> dict[str, StoredOffer]:
        members = self.catalog.members({each.product_id for each in leaving.values()}, None)
        return {key: each for key, each in members.items() if key not in leaving}


def _listed(offers: Iterable[StoredOffer]) -> list[StoredOffer]:
    return [each for each in offers if each.offer.shop != REFERENCE_SHOP]


def _parts(offers: Offers, after: Mapping[str, StoredOffer | None]) -> list[Offers]:
    """As a rehearsal has grouped them, the largest first."""
    parts: dict[str, list[StoredOffer]] = {}
    for each in offers:
        parts.setdefault((after.get(each.key) or each).product_id, []).append(each)
    return sorted(parts.values(), key=len, reverse=True)


def _side(summary: ProductSummary, offers: Offers) -> Side:
    return Side(summary, next((each for each in offers if each.key == summary.canonical.key), offers[0]))


def _verdict(ours: Offers, theirs: Offers, same: bool, entry: Edit, leaves: bool = False) -> Message:
    left, right = closest(ours[:COMPARED], theirs[:COMPARED])
    return verdict_message(left.key, right.key, same, entry.reviewer, left.key if leaves else None)


def _partings(leaving: Offers, staying: Offers, entry: Edit) -> list[Message]:
    """Each offer gets a verdict, or it could return with its next wording."""
    messages = []
    for product_id in sorted({each.product_id for each in staying}):
        ours, theirs = ([each for each in side if each.product_id == product_id] for side in (leaving, staying))
        _, stayer = closest(ours[:COMPARED], theirs[:COMPARED])
        messages += [verdict_message(each.key, stayer.key, False, entry.reviewer, each.key) for each in ours]
    return list(messages)


def _retractions(verdicts: Iterable[StandingVerdict], entry: Edit) -> list[Message]:
    return [verdict_message(*each.keys, None, entry.reviewer) for each in verdicts]
