"""A tree of categories. Its nodes are numbered, parents first, and the root is 0."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Self

from offermatch.services.domain.taxonomy import LEVEL

Levels = tuple[str, ...]

ROOT = 0
MOST_LEVELS = 12
# Only the first that occurs divides a path, so "Home > Audio / Video" has two levels.
_SEPARATORS = ("->", ">", "»", "›", "→", "::", "|", "\\", " / ")
_WORD = re.compile(r"\w+")


def levels_of(category: str, slashes: bool = False) -> Levels:
    """With `slashes`, a bare one divides too."""
    separator = next((each for each in _SEPARATORS if each in category), "/" if slashes else ">")
    names = (" ".join(name.replace(">", " ").split()) for name in category.split(separator))
    return tuple(filter(_WORD.search, names))[:MOST_LEVELS]


def uses_slashes(categories: Collection[str]) -> bool:
    """One alone may be a name, as in "Audio/Video"."""
    flat = [each for each in categories if len(levels_of(each)) == 1]
    return sum("/" in each for each in flat) > len(categories) / 2


class Taxonomy:
    def __init__(self, paths: Iterable[Levels], ids: Mapping[str, str] | None = None) -> None:
        """`ids` gives the path that each stands for. Of two spellings of a name, the first is kept."""
        self.paths, self.parents, self.ids = [""], [ROOT], dict(ids or {})
        self._nodes: dict[str, int] = {}
        for levels in paths:
            node = ROOT
            for name, key in zip(levels, _keys(levels), strict=True):
                if key not in self._nodes:
                    self._nodes[key] = len(self.paths)
                    self.paths.append(f"{self.paths[node]}{LEVEL}{name}" if node else name)
                    self.parents.append(node)
                node = self._nodes[key]
        self.branches = set(self.parents)
        self.locate = lru_cache(maxsize=16_384)(self._locate)

    @classmethod
    def of(cls, categories: Collection[str]) -> Self:
        slashes = uses_slashes(categories)
        return cls(levels_of(each, slashes) for each in categories)

    def lineage(self, node: int) -> list[int]:
        """The node and those above it, without the root."""
        return [node, *self.lineage(self.parents[node])] if node else []

    def deepest(self, weights: Mapping[int, float], least: float) -> int:
        """The deepest node whose subtree outweighs `least`, which is at least half of all."""
        within: dict[int, float] = {}
        for node, weight in weights.items():
            for above in self.lineage(node):
                within[above] = within.get(above, 0) + weight
        return max((node for node, weight in within.items() if weight > least), default=ROOT)

    def name(self, node: int) -> str:
        return self.paths[node].rpartition(LEVEL)[2]

    def _locate(self, category: str | None) -> int:
        """The deepest node that a shop's category starts with, whatever its separators and letter case."""
        category = self.ids.get(category or "", category) or ""
        extractions = (tuple(category.split(LEVEL)), levels_of(category), levels_of(category, slashes=True))
        keys = (key for levels in extractions for key in _keys(levels))
        return self._nodes.get(max(filter(self._nodes.__contains__, keys), key=len, default=""), ROOT)


def _keys(levels: Levels) -> Iterable[str]:
    folded = (unicodedata.normalize("NFKC", name).casefold() for name in levels)
    return accumulate(" ".join(_WORD.findall(name)) + ">" for name in folded)
