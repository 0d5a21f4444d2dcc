"""Reviews and findings become questions about two offers."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec

from offermatch.services.catalog.questions import Queue, queue_in
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer, unpack_vectors
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import Review
from offermatch.services.domain.questions import MEASURING, Kind, Query

AT_ONCE = 500
WRONG_MATCH = 3.0  # how much worse it is than a missed one
LEAST_DOUBT = 0.05  # of a pair that scores as sure, and yet is asked about
LONGEST_CATEGORY = 300


def gist(left: StoredOffer, right: StoredOffer) -> int:
    """All that a person would go by, so equal for duplicates."""
    extractions = (left.extraction, right.extraction)
    sides = [(each.text, sorted(each.attributes.items()), each.brand, each.gtin, each.picture) for each in extractions]
    packed = sorted(map(msgspec.msgpack.encode, sides))
    prices = left.offer.price, right.offer.price
    gap = int(abs(math.log2(prices[0]) - math.log2(prices[1]))) if prices[0] and prices[1] else 0
    # Between equal titles, only the pictures are left to go by.
    pictures = sorted(each.offer.image_url or "" for each in (left, right)) if packed[0] == packed[1] else None
    digest = hashlib.blake2b(msgspec.msgpack.encode((packed, gap, pictures)), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def reading_as_asked(catalog: Catalog, queries: Sequence[Query]) -> Iterator[tuple[Query, StoredOffer, StoredOffer]]:
    """Those whose two offers are still there, and have not changed."""
    offers = catalog.offers({key for each in queries for key in (each.left_key, each.right_key)})
    for each in queries:
        left, right = offers.get(each.left_key), offers.get(each.right_key)
        if left and right and gist(left, right) == each.gist:
            yield each, left, right


def usefulness(kind: Kind, probability: float, offers: int) -> float:
    """The harm that an answer may end, or else what it would teach, by how many offers it concerns."""
    worth = WRONG_MATCH * (1 - probability) if kind == "stray" else probability * (1 - probability + LEAST_DOUBT)
    return worth * math.log2(max(offers, 2))


def query(kind: Kind, left: StoredOffer, right: StoredOffer, probability: float, worth: float) -> Query:
    category = left.offer.category or right.offer.category
    return Query(
        "",
        left.key,
        right.key,
        kind,
        gist(left, right),
        probability,
        worth,
        category and category[:LONGEST_CATEGORY],
        left.offer.shop,
        right.offer.shop,
    )


def closest(lefts: Sequence[StoredOffer], rights: Sequence[StoredOffer]) -> tuple[StoredOffer, StoredOffer]:
    """The two that share a barcode or picture, or read most alike. A datasheet stands in where there is no offer."""
    lefts, rights = ([each for each in side if each.offer.shop != REFERENCE_SHOP] or side for side in (lefts, rights))
    cosines = unpack_vectors([each.vector for each in lefts]) @ unpack_vectors([each.vector for each in rights]).T
    for mark in (attrgetter("extraction.gtin"), attrgetter("extraction.picture")):
        theirs = list(map(mark, rights))
        for at, own in enumerate(map(mark, lefts)):
            if own and own in theirs:
                cosines[at] += [each == own for each in theirs]
    left, right = divmod(int(cosines.argmax()), len(rights))
    return lefts[left], rights[right]


def enqueue(queue: Queue, queries: Sequence[Query], now: float) -> int:
    """Duplicates join the question that waits. A sampled match stands alone. Returns how many were new."""
    if not queries:
        return 0
    waiting = queue.waiting_like({each.gist for each in queries})
    known = {(each.kind, each.left_key, each.right_key, each.review_id) for each in waiting}
    ids = {each.gist: each.question_id for each in waiting if each.kind not in MEASURING}
    taken = {(each.question_id, each.left_key, each.right_key): each for each in waiting}
    fresh, new = fresh_ids(), []
    for each in queries:
        if (each.kind, each.left_key, each.right_key, each.review_id) not in known:
            own = f"q_{next(fresh)}"
            each.question_id, each.since = own if each.kind in MEASURING else ids.setdefault(each.gist, own), now
            if earlier := taken.get((each.question_id, each.left_key, each.right_key)):
                if not each.review_id:
                    continue
                queue.drop([earlier])
            new.append(each)
    queue.add(new)
    return len(new)


def take_in_reviews(catalog: Catalog, now: float) -> None:
    """Matching writes only its reviews, so that the queue costs the path of a batch nothing."""
    after = ""
    while True:
        with queue_in(catalog) as queue:
            reviews = queue.unasked_reviews(after, AT_ONCE)
        if not reviews:
            return
        queries, after = _of_reviews(catalog, reviews), reviews[-1].review_id
        with queue_in(catalog, locked=True) as queue:
            enqueue(queue, queries, now)


def _of_reviews(catalog: Catalog, reviews: Sequence[Review]) -> list[Query]:
    offers, others = catalog.offers({each.key for each in reviews}), {each.other_product_id for each in reviews}
    products = catalog.products(others | {each.product_id for each in offers.values()})
    members: dict[str, list[StoredOffer]] = {}
    for stored in catalog.representatives_of(others).values():
        members.setdefault(stored.product_id, []).append(stored)
    queries = []
    for review in reviews:
        if (asked := offers.get(review.key)) and (rights := members.get(review.other_product_id)):
            size = products[asked.product_id].offer_count + products[review.other_product_id].offer_count
            worth = usefulness("review", review.probability, size)
            queries.append(query("review", *closest([asked], rights), review.probability, worth))
            queries[-1].review_id = review.review_id
    return queries
