"""Pairs made from clean matches by one edit, so that the network learns what the word lists know.

Another number, another exclusive value or one more marker makes another product. A synonym or a harmless word does not.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from offermatch.services.attributes.lexicon import JOINER, Sense, shipped_lexicon
from offermatch.services.attributes.scripts import fold, words_of
from offermatch.services.training.datasets import Dataset, Example

COPIED = 0.3  # the share of pairs that start from one title, as when shops copy the maker's
KINDS_THAT_MATTER = ("exclusive", "markers")
_NUMBER = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,3}(?![0-9])")

Words = list[str]


def variations_of(dataset: Dataset) -> Dataset:
    random = Random(1)
    editor, offers, pairs = _Editor.of(random), list(dataset.offers), list[Example]()
    for left, right in dataset.same_pairs():
        for same in (True, False):
            base = dataset.offers[left if random.random() < COPIED else right]
            words, other = base.title.split(), fold(dataset.offers[left].title)
            edited = editor.reworded(words) if same or random.random() < 0.5 else words
            if changed := edited if same else editor.changed(edited, other):
                offers.append(replace(base, title=" ".join(changed)))
                pairs.append((left, len(offers) - 1, same))
    return Dataset(offers, pairs=pairs, made_up=True, clean=True)


@dataclass
class _Editor:
    random: Random
    spellings: dict[Sense, list[str]]
    groups: dict[tuple[str, str], list[Sense]]  # by kind and name; all of a kind under an empty name

    @classmethod
    def of(cls, random: Random) -> "_Editor":
        spellings, groups = defaultdict(list), defaultdict(list)
        for word, senses in shipped_lexicon().senses.items():
            for sense in senses:
                spellings[sense].append(word.replace(JOINER, " "))
        for sense in spellings:
            groups[sense.kind, sense.group].append(sense)
            groups[sense.kind, ""].append(sense)
        return cls(random, spellings, groups)

    def reworded(self, words: Words) -> Words:
        known = [(at, sense) for at, sense in _senses(words) if sense.kind != "harmless" and sense.group != "unit"]
        if known and self.random.random() < 0.5:
            at, sense = self.random.choice(known)
            return [*words[:at], self.random.choice(self.spellings[sense]), *words[at + 1 :]]
        return self._inserted(words, self._any("harmless", ""), (0, len(words), len(words)))

    def changed(self, words: Words, other: str) -> Words | None:
        """In something that the `other` title states too, or by a marker that it lacks."""
        edits: list[Callable[[Words, str], Words | None]] = [self._renumbered, self._revalued, self._marked]
        return next(filter(None, (edit(words, other) for edit in self.random.sample(edits, len(edits)))), None)

    def _renumbered(self, words: Words, other: str) -> Words | None:
        title, stated = " ".join(words), set(_NUMBER.findall(other))
        if not (shared := [each for each in _NUMBER.finditer(title) if each[0] in stated]):
            return None
        old = self.random.choice(shared)
        step = self.random.choice((1, 2, 10 ** (len(old[0]) - 1), int(old[0])))
        return f"{title[: old.start()]}{int(old[0]) + max(step, int(old[0]) // 20)}{title[old.end() :]}".split()

    def _revalued(self, words: Words, other: str) -> Words | None:
        stated = {sense for _, sense in _senses(words_of(other))}
        if not (shared := [each for each in _senses(words) if each[1] in stated and each[1].kind in KINDS_THAT_MATTER]):
            return None
        at, sense = self.random.choice(shared)
        rivals = [each for each in self.groups[sense.kind, sense.group] if each not in stated]
        swapped = [self.random.choice(self.spellings[self.random.choice(rivals)])] if rivals else []
        return [*words[:at], *swapped * (sense.kind == "exclusive"), *words[at + 1 :]] if swapped else None

    def _marked(self, words: Words, other: str) -> Words | None:
        marker = self._any("markers", "")
        return None if marker in other else self._inserted(words, marker, range(1, len(words) + 1))

    def _any(self, kind: str, group: str) -> str:
        return self.random.choice(self.spellings[self.random.choice(self.groups[kind, group])])

    def _inserted(self, words: Words, word: str, places: Sequence[int]) -> Words:
        at = self.random.choice(places)
        return [*words[:at], word, *words[at:]]


def _senses(words: Words) -> list[tuple[int, Sense]]:
    """Of the words that have just one."""
    senses = (shipped_lexicon().senses.get(fold(word).strip(",()"), ()) for word in words)
    return [(at, each[0]) for at, each in enumerate(senses) if len(each) == 1]
