"""Labelled offers to learn from. Each dataset is one catalog, with its own statistics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Self

import numpy as np

from offermatch.services.candidates.exact import nearest_earlier, sharing_a_key, within_reach
from offermatch.services.domain.offers import Offer, Profile, unpack_vectors
from offermatch.services.evaluation.grouping import components
from offermatch.services.feeds.labels import among, read_labelled_pairs, read_labels, require_offers
from offermatch.services.records.membership import REPRESENTATIVES
from offermatch.services.scoring.terms import Indices

Example = tuple[int, int, bool]  # two positions among a dataset's offers, and whether they are one product


@dataclass
class Dataset:
    """Offers with a label each, or with labelled pairs."""

    offers: list[Offer]
    labels: Sequence[str] = ()
    pairs: Sequence[Example] = ()
    made_up: bool = False
    name: str = ""
    typical: bool = True  # its share of matches is a real feed's, so that it can set probabilities
    clean: bool = False  # every label is right, also between two offers of one shop
    weight: float = 1.0  # of its pairs, against other datasets'

    def products(self) -> Indices:
        """A number for each offer, which the offers of one product share."""
        return components(self.same_pairs(), len(self.offers))

    def same_pairs(self) -> list[tuple[int, int]]:
        latest: dict[str, int] = {}
        chained = []
        for at, label in enumerate(self.labels):
            if label in latest:
                chained.append((latest[label], at))
            latest[label] = at
        return chained + [(left, right) for left, right, same in self.pairs if same]

    def sampled(self, most: int) -> Self:
        """About so many offers, in whole products."""
        if not self.labels or len(self.offers) <= most:
            return self
        products = self.products()
        kept = np.flatnonzero(
            np.random.default_rng(1).random(products.max() + 1)[products] < most / len(products)
        ).tolist()
        return replace(self, offers=[self.offers[at] for at in kept], labels=[self.labels[at] for at in kept])

    def examples(self, profiles: Sequence[Profile]) -> list[Example]:
        """From labels, the candidates that the matcher would find in arrival order: its hard negatives."""
        if not self.labels:
            return list(self.pairs)
        # As in a catalog, only a product's first members can be found, so that they do not crowd out its rivals.
        turns: dict[str, Iterator[int]] = defaultdict(count)
        hidden = [at for at, label in enumerate(self.labels) if next(turns[label]) >= REPRESENTATIVES]
        return [
            (at, other, self.labels[at] == self.labels[other]) for at, other in earlier_candidates(profiles, hidden)
        ]


def described(datasets: Sequence[Dataset]) -> list[str]:
    """A line for each source."""
    lines = []
    for name in dict.fromkeys(each.name for each in datasets):
        parts = [each for each in datasets if each.name == name]
        products, pairs = sum(len(set(each.labels)) for each in parts), sum(len(each.pairs) for each in parts)
        given = f"{products:,} products" if products else f"{pairs:,} pairs" if pairs else "no labels"
        lines.append(f"{name or 'offers'}: {sum(len(each.offers) for each in parts):,} offers, {given}")
    return lines


def earlier_candidates(profiles: Sequence[Profile], hidden: Sequence[int] = ()) -> list[tuple[int, int]]:
    cosines, nearest = nearest_earlier(unpack_vectors([profile.vector for profile in profiles]), hidden)
    known = dict(enumerate(profiles))
    rows = enumerate(zip(cosines.tolist(), nearest.tolist(), sharing_a_key(profiles), strict=True))
    return [
        (at, other)
        for at, (closeness, near, sharers) in rows
        for other in sorted({*within_reach(profiles[at], closeness, near, known), *sharers})
    ]


def dataset_from_labels(offers: Mapping[str, Offer], path: Path) -> Dataset:
    labels = read_labels(path)
    require_offers(labels, offers, path)
    keys = [key for key in offers if key in labels]
    return Dataset([offers[key] for key in keys], labels=[labels[key] for key in keys], name=_name(path))


def dataset_from_pairs(offers: Mapping[str, Offer], path: Path, *more: Path) -> Dataset:
    """Only the offers that the pairs name: a file of offers often holds a test split's too."""
    files = {each: read_labelled_pairs(each) for each in (path, *more)}
    named = {key: offers[key] for pairs in files.values() for pair in pairs for key in pair[:2] if key in offers}
    examples = [
        (*at, pair[2])
        for each, pairs in files.items()
        for at, pair in zip(among([pair[:2] for pair in pairs], named, each), pairs, strict=True)
    ]
    return Dataset(list(named.values()), pairs=examples, name=_name(path))


def _name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}".removeprefix("/")
