"""One function for each guarantee. Each yields a sentence for every breach that it finds."""

import base64
from collections import Counter, defaultdict
from itertools import chain, groupby, pairwise

from chaos.evidence import named
from chaos.expecting import as_offer, as_verdict, shown, versions


def check(evidence):
    """The breaches, by the number of the guarantee."""
    tests = (nothing_lost, nothing_twice, compared, stable_ids, kept_apart, consumers_agree, no_false_blame)
    return {number: found for number, test in enumerate(tests, 1) if (found := list(test(evidence)))}


def _changes(evidence):
    """Each offer's states as sent and as decided. A merge or a closed review repeats a state, so runs count once."""
    sent = versions(evidence.inputs)
    for key in sent.keys() | evidence.histories.keys():
        with_price = not any(isinstance(each.get("price"), str) for each in sent[key])
        yield (
            key,
            *(
                [state for state, _ in groupby([None, *(shown(each, with_price) for each in side)])]
                for side in (sent[key], evidence.histories.get(key, ()))
            ),
        )


def _is_within(part, whole):
    rest = iter(whole)
    return all(each in rest for each in part)


def _letters(evidence):
    """Each input record with its dead letters. A topic that is made again reuses offsets, so the bytes count too."""
    by_origin = defaultdict(list)
    for letter in evidence.events["dead-letters"]:
        by_origin[letter["origin"]["partition"], letter["origin"]["offset"]].append(letter)
    for record in evidence.inputs:
        yield record, [each for each in by_origin.get((record.partition, record.offset), ()) if _is_of(each, record)]


def _is_of(letter, record):
    kept, value = base64.b64decode(letter["original"] or ""), record.value or b""
    same_bytes = value.startswith(kept) if letter["truncated"] else value == kept
    return same_bytes and letter["origin"]["topic"].endswith(record.topic)


def _read(record):
    return as_verdict(record) if record.topic == "verdicts" else as_offer(record)


def _may_have_lapsed(evidence, pair):
    """Topics are not ordered against each other, so any new title or deletion may have come after the verdict."""
    return any(len({(shown(each) or [None])[0] for each in evidence.histories.get(key, ())}) != 1 for key in pair)


def nothing_lost(evidence):
    for source, end in {record.source: record.offset + 1 for record in evidence.inputs}.items():
        if (position := evidence.catalog.positions.get(source)) != end:
            yield f"{source} ends at {end}, but its position is {position}"
    for key, sent, decided in _changes(evidence):
        if not _is_within(sent, decided):
            yield f"{key} was sent as {sent}, but decided as {decided}"
    answers = {}
    for record, letters in _letters(evidence):
        if not letters and not _read(record):
            yield f"{record} is unreadable, and no dead letter"
        elif not letters and record.topic == "verdicts":
            answers.update([as_verdict(record)])
    for pair in answers.keys() | evidence.catalog.verdicts.keys():
        stands = evidence.catalog.verdicts.get(pair)
        if stands != answers.get(pair) and not (stands is None and _may_have_lapsed(evidence, pair)):
            yield f"the last verdict on {set(pair)} was {answers.get(pair)}, but the catalog has {stands}"


def nothing_twice(evidence):
    for key, sent, decided in _changes(evidence):
        if not _is_within(decided, sent):
            yield f"{key} was sent as {sent}, but decided as {decided}"
    yield from (f"{record} is {len(each)} dead letters" for record, each in _letters(evidence) if len(each) > 1)
    first = {}
    for record, event in evidence.delivered:
        content = (record.topic, record.key, record.value)
        for name in ("sequence", "event_id"):
            if first.setdefault((name, event[name]), content) != content:
                yield f"two different events have the {name} {event[name]}"
    arrived = {event["sequence"] for _, event in evidence.delivered}
    bounds = [1, *chain(*evidence.catalog.skipped), evidence.catalog.sequence + 1]
    if odd := arrived ^ set(chain(*map(range, bounds[::2], bounds[1::2]))):
        yield f"{len(odd)} events were committed but never arrived, or the reverse; the first is {min(odd)}"


def compared(evidence):
    for group in evidence.together:
        products = {evidence.catalog.offers.get(key, {}).get("product_id") for key in group}
        if len(products) != 1 or None in products:
            yield f"{group} are one product, but have {products}"


def stable_ids(evidence):
    born, latest = {}, {}
    for event in evidence.events["products"]:
        product_id = event["product_id"]
        born.setdefault(product_id, event["sequence"])
        if latest.get(product_id, {}).get("status") in ("merged", "removed") and event["offer_count"]:
            yield f"{product_id} was used again after it ended"
        latest[product_id] = event
    for product_id, event in latest.items():
        if (event["status"] == "merged") != bool(event["merged_into"]):
            yield f"{product_id} is {event['status']}, and redirects to {event['merged_into']}"
        elif event["merged_into"] and born.get(event["merged_into"], born[product_id]) >= born[product_id]:
            yield f"{product_id} was merged into {event['merged_into']}, which is not older"
    for key, history in evidence.histories.items():
        for before, after in pairwise(history):
            if before["product_id"] not in (after["product_id"], after["previous_product_id"]):
                yield f"{key} left {before['product_id']} with no decision that says so"
    used = set()
    for decision in evidence.events["decisions"]:
        if decision["outcome"] == "new" and decision["product_id"] in used:
            yield f"{decision['product_id']} was used again for a new product"
        used.add(decision["product_id"])
    yield from _splits(evidence)


def _splits(evidence):
    """Offers that go from one product to another in a row, themselves unchanged, were merged or split off."""
    sizes, last = Counter(), {}

    def move(decision):
        unchanged = decision["outcome"] == "moved" and shown(last.get(named(decision), decision)) == shown(decision)
        return unchanged and (decision["previous_product_id"], decision["product_id"], decision["decided_at"])

    for step, decisions in groupby(evidence.events["decisions"], move):
        count = 0
        for count, decision in enumerate(decisions, 1):  # noqa: B007
            sizes[last.get(named(decision), {}).get("product_id")] -= 1
            sizes[decision["product_id"]] += 1
            last[named(decision)] = decision
        if step and 0 < sizes[step[0]] < count:
            yield f"{count} offers were split off {step[0]}, and {sizes[step[0]]} kept the id"


def kept_apart(evidence):
    rivals, products = defaultdict(list), {}
    for one, other in evidence.apart:
        rivals[one].append(other)
        rivals[other].append(one)
    for decision in evidence.events["decisions"]:
        key = named(decision)
        products[key] = decision["product_id"]
        for rival in rivals.get(key, ()):
            if products[key] and products[key] == products.get(rival):
                yield f"{key} and {rival} conflict, but met in {products[key]}"
    for pair, same in evidence.catalog.verdicts.items():
        held = [evidence.catalog.offers[key]["product_id"] for key in pair if key in evidence.catalog.offers]
        if len(held) == 2 and (held[0] == held[1]) != same:
            yield f"the verdict on {set(pair)} is {same}, but they have {held}"


def consumers_agree(evidence):
    catalog = evidence.catalog

    def state(fields):
        return fields and fields["product_id"] and (fields["product_id"], fields["review_id"], shown(fields))

    for key in evidence.histories.keys() | catalog.offers.keys():
        seen, held = state(evidence.histories.get(key, [None])[-1]), state(catalog.offers.get(key))
        if seen != held:
            yield f"consumers have {key} as {seen}, and the catalog as {held}"
    products = {event["product_id"]: event for event in evidence.events["products"]}
    sizes = Counter(each["product_id"] for each in catalog.offers.values())
    for product_id in products.keys() | catalog.products.keys() | sizes.keys():
        event = products.get(product_id)
        seen = event and (event["sequence"], event["offer_count"], event["status"] in ("live", "provisional"))
        if seen != (held := (catalog.products.get(product_id), sizes[product_id], sizes[product_id] > 0)):
            yield f"consumers have {product_id} as {seen}, and the catalog as {held}"
    last, highest = {}, Counter()
    for record, event in evidence.delivered:
        if record.topic != "dead-letters":
            last[record.key], highest[record.key] = event["sequence"], max(highest[record.key], event["sequence"])
    yield from (f"compaction would keep an old event of {key}" for key in last if last[key] != highest[key])


def no_false_blame(evidence):
    pairs = {each[0] for record in evidence.inputs if record.topic == "verdicts" and (each := as_verdict(record))}
    judged = Counter(key for pair in pairs for key in pair)
    unexplained = {letter["sequence"] for letter in evidence.events["dead-letters"]}
    for record, letters in _letters(evidence):
        for letter in letters:
            unexplained.discard(letter["sequence"])
            if read := _read(record):
                # A verdict can be refused for an offer that is not there, or for other verdicts on both offers.
                pair = read[0] if record.topic == "verdicts" else ()
                absent = any(_was_absent(evidence.histories.get(key, ()), letter["sequence"]) for key in pair)
                if not (absent or (pair and all(judged[key] > 1 for key in pair))):
                    yield f"{record} is sound, but became a dead letter: {letter['detail']}"
    yield from (f"the dead letter {sequence} is of no message that was sent" for sequence in unexplained)


def _was_absent(history, sequence):
    """A batch's dead letters may be numbered before its decisions, so a later deletion counts too."""
    return not history or history[0]["sequence"] > sequence or any(not each["product_id"] for each in history)
