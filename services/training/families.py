"""Families of near-identical products, as `knowledge/families/` holds them, dealt into small catalogs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from offermatch.services.attributes.scripts import fold, words_of
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.training.datasets import Dataset

FAMILIES_A_CATALOG = 250
SHOPS = 4
MOST_WEIGHT = 4.0
ROTATED = 1 / 3  # of the families, so that two shops also word different products alike

Family = list[list[str]]  # each product's titles, by shop; "-" where a shop does not sell it


def read_families(path: Path) -> Iterator[tuple[str, Family]]:
    """Each with its header: a trade and a language."""
    for block in f"\n{path.read_text('utf-8-sig')}".split("\n# ")[1:]:
        header, *lines = filter(None, map(str.strip, block.splitlines()))
        yield header, [[title.strip() for title in line.split(";;")] for line in lines]


def datasets_from_families(folder: Path) -> list[Dataset]:
    """Each folder is a source. A smaller one is read first and weighs more, so that a large one does not drown it."""
    sources, seen = dict[Path, list[Family]](), set[frozenset[str]]()
    for path in sorted(folder.rglob("*.txt")):
        sources.setdefault(path.parent, []).extend(family for _, family in read_families(path))
    if not (most := max(map(len, sources.values()), default=0)):
        raise OffermatchError(f"{folder} holds no families", "Name a folder of files like those in knowledge/families.")
    return [
        replace(dataset, weight=min(most / len(families), MOST_WEIGHT))
        for source, families in sorted(sources.items(), key=lambda each: len(each[1]))
        if (fresh := list(_without_repeats(families, seen)))
        for dataset in catalogs_of(fresh, str(source.relative_to(folder.parent)))
    ]


def _without_repeats(families: list[Family], seen: set[frozenset[str]]) -> Iterator[Family]:
    """A product that was written twice would teach that equal titles differ."""
    for family in families:
        titles = {frozenset(words) for line in family for title in line if len(words := words_of(fold(title))) > 2}
        if seen.isdisjoint(titles):
            yield family
        seen |= titles


def catalogs_of(families: list[Family], name: str) -> list[Dataset]:
    random, count = Random(1), max(round(len(families) / FAMILIES_A_CATALOG), 1)
    families = random.sample(families, len(families))
    return [_catalog(families[number::count], name, random) for number in range(count)]


def _catalog(families: list[Family], name: str, random: Random) -> Dataset:
    listed = []
    for number, family in enumerate(families):
        rotates = random.random() < ROTATED
        for line, titles in enumerate(family):
            for slot, title in enumerate(titles):
                if title.strip("-"):
                    label = f"{number}.{line}"
                    listed.append((Offer(f"shop-{(slot + line * rotates) % SHOPS}", f"{label}.{slot}", title), label))
    random.shuffle(listed)
    return Dataset([offer for offer, _ in listed], [label for _, label in listed], name=name, clean=True)
