"""Choose what to learn from, so that fitting takes about as long on any catalog."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from offermatch.services.attributes.tagging.examples import Example, read_example
from offermatch.services.attributes.tagging.schema import Schema
from offermatch.services.domain.offers import Offer

MAX_OFFERS = 60_000
MAX_VALUES = 200_000
MAX_WORDS = 800_000


def sample_examples(offers: Sequence[Offer]) -> list[Example]:
    """Offers that state something, in a fixed random order."""
    examples: list[Example] = []
    values = words = 0
    for index in np.random.default_rng(0).permutation(len(offers)).tolist():
        example = read_example(offers[index])
        if example.stated and example.size:
            examples.append(example)
            values += len(example.stated)
            words += example.size
            if len(examples) >= MAX_OFFERS or values >= MAX_VALUES or words >= MAX_WORDS:
                break
    return examples


def rare_names_first(examples: Sequence[Example], schema: Schema) -> list[Example]:
    """Reorder so that any first part holds offers of each name, in proportion to the square root of their number.

    Offers are grouped by what they state, not by what was located, which would make values look commoner than they are.
    """
    groups = [max(schema.numbers.get(name, -1) for name in example.stated) for example in examples]
    sizes = Counter(groups)
    taken: Counter[int] = Counter()
    turns = []
    for group in groups:
        taken[group] += 1
        turns.append(taken[group] / sizes[group] ** 0.5)
    return [examples[index] for index in np.argsort(turns, kind="stable").tolist()]
