"""Two versions of one offer: whether the shop has only reworded it, or sells something else under its id."""

import numpy as np

from offermatch.services.deciding.judge import Judge
from offermatch.services.domain.offers import Reading
from offermatch.services.encoding.ngrams import ngram_buckets

SAME_ITEM_COSINE = 0.6


def reads_the_same(old: Reading, new: Reading) -> bool:
    """A new description or category alone is no reason to move an offer."""
    same_look = (old.look and (old.look.space, old.look.vector)) == (new.look and (new.look.space, new.look.vector))
    return same_look and (old.text, old.attributes, old.brand, old.keys) == (
        new.text,
        new.attributes,
        new.brand,
        new.keys,
    )


def is_same_item(old: Reading, new: Reading, category: str | None, judge: Judge) -> bool:
    if (old.text, old.attributes, old.brand, old.gtin) == (new.text, new.attributes, new.brand, new.gtin):
        return True
    rules = judge.rules.of(category)
    _, differences = judge.contrast.between(old, new)
    # A word more or less is the commonest edit to a title.
    if any(rules.get(each.rule, "ignored") != "ignored" and each.rule != "wording on one side" for each in differences):
        return False
    rows, buckets = ngram_buckets([old.text, new.text])
    shared, sizes = len(buckets) - len(np.unique(buckets)), np.bincount(rows, minlength=2)
    numbers, others = set(old.numbers), set(new.numbers)
    return bool(shared >= SAME_ITEM_COSINE * np.sqrt(sizes.prod())) and (numbers <= others or others <= numbers)
