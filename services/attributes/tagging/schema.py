"""Which attribute names exist, and which of them the CRF looks for in each category."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from offermatch.services.attributes.tagging.arrays import Ints, find
from offermatch.services.attributes.tagging.examples import FIELDS, Example

MAX_NAMES = 2000
MAX_TAGGED_NAMES = 128  # rarer names are left to the dictionary
MAX_SLOTS = 14
MAX_CATEGORIES = 2000
MIN_CATEGORY_OFFERS = 10


@dataclass(frozen=True)
class Schema:
    names: list[str]  # the commonest first; elsewhere a name is its index here
    category_keys: Ints  # sorted; elsewhere a category is its index here, and -1 is any other
    slots: Ints  # a row of names a category, padded with -1; the last row serves any other category

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def categories(self, texts: Iterable[str | None]) -> Ints:
        return find(self.category_keys, np.fromiter(map(_key, texts), np.int64))


def learn_schema(examples: Sequence[Example]) -> Schema:
    overall: Counter[str] = Counter()
    by_category: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for example in examples:
        found = sorted({mention.name for mention in example.mentions})
        overall.update(found)
        by_category[_key(example.category)].update(found)
    names = [name for name, _ in overall.most_common(MAX_NAMES)]
    tagged = {name: number for number, name in enumerate(names[:MAX_TAGGED_NAMES])}
    sizes = Counter(_key(example.category) for example in examples if example.mentions)
    keys = sorted(key for key, size in sizes.most_common(MAX_CATEGORIES) if size >= MIN_CATEGORY_OFFERS)
    slots = np.full((len(keys) + 1, MAX_SLOTS), -1)
    for row, counts in zip(slots, [*(by_category[key] for key in keys), overall], strict=True):
        wanted = dict.fromkeys([*FIELDS, *(name for name, _ in counts.most_common())])
        chosen = [tagged[name] for name in wanted if name in tagged][:MAX_SLOTS]
        row[: len(chosen)] = chosen
    return Schema(names, np.array(keys, np.int64), slots[:, : (slots >= 0).sum(axis=1).max()])


def _key(category: str | None) -> int:
    return crc32((category or "").casefold().encode(errors="replace"))
