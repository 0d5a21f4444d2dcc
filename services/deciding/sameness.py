"""Two versions of one offer: whether the shop has only reworded it, or sells something else under its id."""

from collections.abc import Mapping, Sequence

import numpy as np

from offermatch.services.attributes.differences import Difference
from offermatch.services.attributes.rules import VARIANTS, Effect
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.parameters import SAME_ITEM_COSINE
from offermatch.services.domain.offers import Extraction, Offer, offer_key, with_picture_of
from offermatch.services.domain.ports import Catalog
from offermatch.services.encoding.ngrams import ngram_buckets


def with_stored_pictures(
    offers: Sequence[Offer], extractions: Sequence[Extraction], catalog: Catalog
) -> list[Extraction]:
    """For a run that gets no pictures: an offer keeps the one that an earlier run got from the same links."""
    linked = {
        at: offer_key(each.shop, each.offer_id) for at, each in enumerate(offers) if each.image_url or each.image_urls
    }
    stored, kept = catalog.offers(set(linked.values())), list(extractions)
    for at, key in linked.items():
        if (old := stored.get(key)) and _links(old.offer) == _links(offers[at]):
            kept[at] = with_picture_of(old.extraction, kept[at])
    return kept


def _links(offer: Offer) -> tuple[object, ...]:
    return offer.image_url, offer.image_urls, offer.image_phash


def reads_the_same(old: Extraction, new: Extraction) -> bool:
    """A new description or category alone is no reason to move an offer."""
    same_embedding = (old.embedding and (old.embedding.space, old.embedding.vector)) == (
        new.embedding and (new.embedding.space, new.embedding.vector)
    )
    return same_embedding and (old.text, old.attributes, old.brand, old.keys) == (
        new.text,
        new.attributes,
        new.brand,
        new.keys,
    )


def is_same_item(old: Extraction, new: Extraction, category: str | None, judge: Judge) -> bool:
    if (old.text, old.attributes, old.brand, old.gtin) == (new.text, new.attributes, new.brand, new.gtin):
        return True
    rules = judge.rules.of(category)
    _, differences = judge.contrast.between(old, new)
    # A word more or less is the commonest edit to a title, and a field with no rule may be the stock or a date.
    if any(
        each.rule in rules and each.rule != "wording on one side" and not _is_waived(each, rules)
        for each in differences
    ):
        return False
    rows, buckets = ngram_buckets([old.text, new.text])
    shared, sizes = len(buckets) - len(np.unique(buckets)), np.bincount(rows, minlength=2)
    numbers, others = set(old.numbers), set(new.numbers)
    return bool(shared >= SAME_ITEM_COSINE * np.sqrt(sizes.prod())) and (numbers <= others or others <= numbers)


def _is_waived(difference: Difference, rules: Mapping[str, Effect]) -> bool:
    """A kind of variant that the catalog ignores. Any other difference with a rule makes another item."""
    return rules.get(difference.attribute) == "ignored" and difference.attribute in VARIANTS
