"""Finds products by words, barcode or id.

The word index is in this process and follows the catalog's entries, so the path of a batch pays nothing for it.
"""

import re
import threading
from array import array
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from offermatch.services.attributes.marking import terms
from offermatch.services.catalog.browsing import Browsing, Listing
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.ports import Catalog, Entries
from offermatch.services.domain.products import ProductSummary
from offermatch.services.review.naming import offer_named

LISTINGS_AT_ONCE = 2_000
SEARCHED_TITLE = 500  # characters
MOST_TERMS = 12
MOST_HITS = 2_000  # offers, the best first
MOST_SHOPS = 1_000  # in which a bare offer id is tried
SHORTEST_PREFIX = 3
_BARCODE = re.compile(r"\d[\d\s-]{7,}")


def _barcode(text: str) -> str:
    return re.sub(r"\D", "", text).lstrip("0")


class Found(NamedTuple):
    products: list[ProductSummary]
    more: bool


class Search:
    def __init__(self, catalog: Catalog, browsing: Browsing) -> None:
        self._catalog, self._browsing = catalog, browsing
        self._holders: dict[str, array[int]] = defaultdict(lambda: array("q"))  # rising entries, retired ones too
        self._words: list[str] = []  # sorted, to find those with a prefix
        self._shops: dict[str, None] = {}
        self._last_entry = 0
        self._lock = threading.Lock()
        self.behind = True

    def advance(self) -> bool:
        """One round. Returns whether more is waiting."""
        with self._lock:
            listings, known = self._browsing.listings_after(self._last_entry, LISTINGS_AT_ONCE), len(self._words)
            for self._last_entry, listing in listings:
                self._add(self._last_entry, listing)
            if len(self._words) > known:
                self._words.sort()
            self.behind = len(listings) == LISTINGS_AT_ONCE
            return self.behind

    def __call__(self, query: str, start: int, count: int) -> Found:
        """Exact ids first, then whole words before beginnings of words, and the latest first."""
        self.advance()
        if query := query.strip():
            entries = self._matching([_barcode(query)]) if _BARCODE.fullmatch(query) else []
            entries = entries or self._matching(terms(query)[:MOST_TERMS])
            places = self._browsing.products_at(entries)
            ids = [*self._named(query), *(places[entry] for entry in entries if entry in places)]
        else:
            ids = self._browsing.latest_products(MOST_HITS)
        ids = list(dict.fromkeys(ids))
        products = self._catalog.products(shown := ids[start : start + count])
        return Found([products[each] for each in shown], len(ids) > start + count)

    def _add(self, entry: int, listing: Listing) -> None:
        text = f"{listing.title[:SEARCHED_TITLE]} {listing.brand or ''} {listing.mpn or ''} {listing.shop}"
        for term in {*terms(text), *([_barcode(listing.gtin)] if listing.gtin else ())}:
            if term not in self._holders and term.isalpha():
                self._words.append(term)
            self._holders[term].append(entry)
        if len(self._shops) < MOST_SHOPS:
            self._shops[listing.shop] = None

    def _named(self, query: str) -> list[str]:
        with self._lock:
            keys = [offer_key(shop, query) for shop in self._shops]
        offers = [offer_named(self._catalog, query), *self._catalog.offers(keys).values()]
        return [*self._catalog.products([query]), *(each.product_id for each in offers if each)]

    def _matching(self, wanted: list[str]) -> list[int]:
        with self._lock:
            whole = self._holding_all([[term] for term in wanted])
            if len(whole) >= MOST_HITS:
                return list(whole[: -MOST_HITS - 1 : -1].tolist())
            begun = self._holding_all([self._beginning_with(term) for term in wanted])
        return list(np.concatenate([np.setdiff1d(begun, whole, assume_unique=True), whole])[::-1][:MOST_HITS].tolist())

    def _beginning_with(self, term: str) -> list[str]:
        if len(term) < SHORTEST_PREFIX or not term.isalpha():
            return [term]
        return self._words[bisect_left(self._words, term) : bisect_left(self._words, f"{term}~")]

    def _holding_all(self, choices: list[list[str]]) -> Entries:
        """The entries that hold one term of each list."""
        held = np.full(self._last_entry + 1, bool(choices))
        for either in choices:
            holding = np.zeros_like(held)
            holding[np.frombuffer(b"".join(self._holders.get(term, b"") for term in either), np.int64)] = True
            held &= holding
        return np.flatnonzero(held)
