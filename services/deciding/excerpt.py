"""Reads the parts of the catalog that a batch can touch, in a few calls for the whole batch."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass

from offermatch.services.domain.changes import Excerpt
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import ProductSummary, StandingVerdict
from offermatch.services.scoring.scorer import Candidate

HOLDERS = 8  # of each exact key


@dataclass
class Excerpts:
    catalog: Catalog

    def offers(self, keys: Collection[str], ranked: Iterable[Sequence[Candidate]] = ()) -> Excerpt:
        """Candidates are copied: a ledger changes what it is given, and a ranking outlives a commit that fails."""
        profiles = (each.profile for row in ranked for each in row)
        found = {each.key: each for each in profiles if isinstance(each, StoredOffer)}
        return Excerpt(dict(zip(found, map(copy, found.values()), strict=True)) | self.catalog.offers(keys))

    def products(self, product_ids: Collection[str]) -> dict[str, ProductSummary]:
        return self.catalog.products(product_ids)

    def verdicts(self, keys: Collection[str]) -> list[StandingVerdict]:
        return self.catalog.verdicts(keys)

    def representatives(self, product_ids: Collection[str]) -> Excerpt:
        return Excerpt(self.catalog.representatives_of(product_ids))

    def members(self, product_ids: Collection[str], count: int | None = None) -> Excerpt:
        return Excerpt(self.catalog.members(product_ids, count))

    def holders(self, exact_keys: Collection[int]) -> Excerpt:
        entries = {entry for each in self.catalog.entries_with(exact_keys, HOLDERS).values() for entry in each}
        return Excerpt({stored.key: stored for stored in self.catalog.representatives(entries).values()})

    def reviews_against(self, product_ids: Collection[str]) -> Excerpt:
        reviews = self.catalog.reviews_against(product_ids)
        return Excerpt(self.catalog.offers({review.key for review in reviews.values()}), reviews)
