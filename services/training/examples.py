"""Labelled pairs to learn from. Each source is one catalog, with its own word weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.candidates.exact import nearest_earlier, sharing_a_key
from offermatch.services.domain.offers import Offer, Profile, unpack_vectors
from offermatch.services.feeds.labels import among, read_labelled_pairs, read_labels, require_offers

Example = tuple[int, int, bool]  # two positions among a source's offers, and whether they are one product


@dataclass
class Lesson:
    """Offers with a label each, or with labelled pairs."""

    offers: list[Offer]
    labels: Sequence[str] = ()
    pairs: Sequence[Example] = ()
    made_up: bool = False

    def same_pairs(self) -> list[tuple[int, int]]:
        latest: dict[str, int] = {}
        chained = []
        for at, label in enumerate(self.labels):
            if label in latest:
                chained.append((latest[label], at))
            latest[label] = at
        return chained + [(left, right) for left, right, same in self.pairs if same]

    def examples(self, profiles: Sequence[Profile]) -> list[Example]:
        """From labels, the candidates that the matcher would find in arrival order: its hard negatives."""
        if not self.labels:
            return list(self.pairs)
        return [
            (at, other, self.labels[at] == self.labels[other])
            for at, other in earlier_candidates(profiles)
            # Labels seldom join one shop's offers, whatever they are; the judge weighs the shop.
            if self.offers[at].shop != self.offers[other].shop or self.labels[at] == self.labels[other]
        ]


def earlier_candidates(profiles: Sequence[Profile]) -> list[tuple[int, int]]:
    _, nearest = nearest_earlier(unpack_vectors([profile.vector for profile in profiles]))
    rows = zip(nearest.tolist(), sharing_a_key(profiles), strict=True)
    return [(at, other) for at, (near, sharers) in enumerate(rows) for other in sorted({*near, *sharers}) if other >= 0]


def lesson_from_labels(offers: Mapping[str, Offer], path: Path) -> Lesson:
    labels = read_labels(path)
    require_offers(labels, offers, path)
    keys = [key for key in offers if key in labels]
    return Lesson([offers[key] for key in keys], labels=[labels[key] for key in keys])


def lesson_from_pairs(offers: Mapping[str, Offer], path: Path) -> Lesson:
    """Only the offers that the pairs name: a file of offers often holds a test split's too."""
    pairs = read_labelled_pairs(path)
    named = {key: offers[key] for pair in pairs for key in pair[:2] if key in offers}
    positions = among([pair[:2] for pair in pairs], named, path)
    return Lesson(list(named.values()), pairs=[(*at, pair[2]) for at, pair in zip(positions, pairs, strict=True)])
