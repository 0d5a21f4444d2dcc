"""Finds products by words, barcode or id, in the database's full-text index, which it keeps up to date."""

import re
import threading
from typing import NamedTuple

from offermatch.services.catalog.browsing import Browsing
from offermatch.services.catalog.databases import Term
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import ProductSummary
from offermatch.services.review.naming import offer_named
from offermatch.services.web.search_terms import (
    as_beginning,
    barcode_term,
    closed_up,
    documents,
    id_term,
    title_term,
    words,
)

PRODUCTS_AT_ONCE = 500
AWAITED = 100  # changed products that a search indexes first, so that people find what they have just done
MOST_WORDS = 32
BEFORE_THE_TITLE = 5  # larger products that may come before one with the very title
LATEST_OFFERS = 2_000
_BARCODE = re.compile(r"[0-9][0-9\s-]{7,}")


class Found(NamedTuple):
    products: list[ProductSummary]
    more: bool


class Search:
    def __init__(self, catalog: Catalog, browsing: Browsing) -> None:
        self._catalog, self._browsing, self._index = catalog, browsing, browsing.search_index
        self._lock = threading.Lock()
        self.behind = True

    def advance(self) -> bool:
        """One round. Returns whether more may be waiting."""
        with self._lock:
            backlog = self._index.backlog(PRODUCTS_AT_ONCE)
            if backlog.sizes:
                self._index.replace(backlog, documents(self._index.listings(backlog)))
            self.behind = len(backlog.sizes) >= PRODUCTS_AT_ONCE
            return self.behind

    def __call__(self, query: str, start: int, count: int) -> Found:
        waiting = len(self._index.backlog(AWAITED + 1).sizes)
        self.behind = waiting > AWAITED
        if 0 < waiting <= AWAITED:
            self.advance()
        query, end = query.strip(), start + count
        ids = self._ranked(query, end + 1) if query else self._browsing.latest_products(LATEST_OFFERS)
        if len(ids := list(dict.fromkeys(ids))) <= end and closed_up(query) != query:
            ids = list(dict.fromkeys([*ids, *self._ranked(closed_up(query), end + 1)]))
        products = self._catalog.products(ids[start:end])
        return Found([products[each] for each in ids[start:end]], len(ids) > end)

    def _ranked(self, query: str, count: int) -> list[str]:
        """Ids first, then whole words, then beginnings of words. Within each, large products come first."""
        matching, sought = self._index.matching, list(dict.fromkeys(words(query, sought=True)))[:MOST_WORDS]
        whole = matching([Term(barcode_term(query))], count) if _BARCODE.fullmatch(query) else {}
        whole = whole or matching(list(map(Term, sought)), count)
        titled = matching([Term(title_term(query))], count)
        larger = [each for each, size in whole.items() if size > next(iter(titled.values()), 0)]
        ids = [*self._named(query, count), *larger[:BEFORE_THE_TITLE], *titled, *whole]
        beginnings = list(map(as_beginning, sought))
        if len(whole) < count and any(each.prefix for each in beginnings):
            ids += matching(beginnings, count)
        return ids

    def _named(self, query: str, count: int) -> list[str]:
        offer = offer_named(self._catalog, query)
        by_id = self._index.matching([Term(id_term(query))], count)
        return [*self._catalog.products([query]), *([offer.product_id] if offer else ()), *by_id]
