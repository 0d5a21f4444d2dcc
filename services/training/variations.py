"""Pairs made from clean matches by one edit, so that the network learns what the word lists know.

Another number, code, value or brand, one more marker, or a bundle makes another product. A synonym, a harmless word
or a field on one side does not.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random
from string import ascii_uppercase

from msgspec.structs import replace

from offermatch.services.attributes.lexicon import JOINER, Sense, shipped_lexicon
from offermatch.services.attributes.scripts import fold, words_of
from offermatch.services.domain.offers import Offer
from offermatch.services.training.datasets import Dataset, Example

ROUNDS = 2
WITH_FIELDS = 0.15  # of the pairs
COPIED = 0.3  # the share of pairs that start from one title, as when shops copy the maker's
KINDS_THAT_MATTER = ("exclusive", "markers")
_NUMBER = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,3}(?![0-9])")
_CONVERSIONS = {"g": ("kg", 1_000), "ml": ("l", 1_000), "mm": ("cm", 10), "cm": ("m", 100), "gb": ("tb", 1_000)}
_AMOUNT = re.compile(rf"(?<![\w.,])([1-9][0-9]{{0,3}}) ?({'|'.join(_CONVERSIONS)})\b", re.IGNORECASE)
_CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[A-Za-z0-9-]{3,}")
_BETWEEN = re.compile(r" ?[^\W\dx]{0,3} ?[-/+:] ?")  # two numbers whose order matters; that of dimensions does not

Words = list[str]


def variations_of(dataset: Dataset) -> Dataset:
    random = Random(1)
    editor = _Editor.of(random, [each.title.split() for each in dataset.offers if each.title.strip()])
    offers, pairs = list[Offer](), list[Example]()
    for (left, right), same, _ in product(dataset.same_pairs(), (True, False), range(ROUNDS)):
        other, base = dataset.offers[left], dataset.offers[left if random.random() < COPIED else right]
        words = editor.reworded(base.title.split()) if same or random.random() < 0.5 else base.title.split()
        if random.random() < WITH_FIELDS:
            offers += editor.with_fields(other, replace(base, title=" ".join(words)), same)
        elif changed := words if same else editor.changed(words, fold(other.title)):
            offers += other, replace(base, title=" ".join(changed))
        else:
            continue
        pairs.append((len(offers) - 2, len(offers) - 1, same))
    return Dataset(offers, pairs=pairs, made_up=True, clean=True)


@dataclass
class _Editor:
    random: Random
    spellings: dict[Sense, list[str]]
    groups: dict[tuple[str, str], list[Sense]]  # by kind and name; all of a kind under an empty name
    titles: list[Words]

    @classmethod
    def of(cls, random: Random, titles: list[Words]) -> "_Editor":
        spellings, groups = defaultdict(list), defaultdict(list)
        for word, senses in shipped_lexicon().senses.items():
            for sense in senses:
                spellings[sense].append(word.replace(JOINER, " "))
        for sense in spellings:
            groups[sense.kind, sense.group].append(sense)
            groups[sense.kind, ""].append(sense)
        return cls(random, spellings, groups, titles)

    def reworded(self, words: Words) -> Words:
        if (amount := _AMOUNT.search(title := " ".join(words))) and self.random.random() < 0.5:
            larger, factor = _CONVERSIONS[amount[2].lower()]
            converted = f"{int(amount[1]) / factor:g} {larger}" if self.random.random() < 0.7 else amount[1]
            return f"{title[: amount.start()]}{converted}{title[amount.end() :]}".split()
        known = [(at, sense) for at, sense in _senses(words) if sense.kind != "harmless" and sense.group != "unit"]
        if known and self.random.random() < 0.5:
            at, sense = self.random.choice(known)
            return [*words[:at], self.random.choice(self.spellings[sense]), *words[at + 1 :]]
        harmless = [each for each in self.groups["harmless", ""] if each.group != "serves"]
        word = self.random.choice(self.spellings[self.random.choice(harmless)])
        return self._inserted(words, word, (0, len(words), len(words)))

    def changed(self, words: Words, other: str) -> Words | None:
        """In something that the `other` title states too, or by a marker that it lacks."""
        edits: list[Callable[[Words, str], Words | None]] = [self._renumbered, self._revalued, self._marked]
        edits += self._recoded, self._extended
        tried = (self._transposed, *self.random.sample(edits, len(edits)))  # few titles allow the first
        return next(filter(None, (edit(words, other) for edit in tried)), None)

    def with_fields(self, one: Offer, other: Offer, same: bool) -> tuple[Offer, Offer]:
        """A brand or part number that no title shows: on one side, on both, or another on each."""
        name = self.random.choice(("brand", "mpn"))
        stem = "".join(self.random.choices(ascii_uppercase, k=self.random.randint(1, 3)))
        stem = self.random.choice(("", stem, f"{stem}-"))
        ours, theirs = (
            self.random.choice(self.titles)[0] if name == "brand" else f"{stem}{self.random.randint(100, 99_999)}"
            for _ in range(2)
        )
        stated = self.random.choice((ours, None)) if same else theirs
        return replace(one, **{name: ours}), replace(other, **{name: stated})

    def _recoded(self, words: Words, other: str) -> Words | None:
        if not (shared := [at for at, word in enumerate(words) if _CODE.fullmatch(word) and word.lower() in other]):
            return None
        at = self.random.choice(shared)
        code, letter = words[at].upper(), self.random.choice(ascii_uppercase)
        place = self.random.choice([len(code), *(place for place, each in enumerate(code) if each.isalpha())])
        changed = code[:place] + letter + code[place + 1 :]
        if self.random.random() < 0.5:  # as a tyre's 94V becomes 98W
            changed = _NUMBER.sub(lambda number: str(int(number[0]) + self.random.randint(1, 5)), changed, count=1)
        return None if changed.lower() in other else [*words[:at], changed, *words[at + 1 :]]

    def _transposed(self, words: Words, other: str) -> Words | None:
        """Two numbers that stand together in both titles."""
        title, stated = " ".join(words), list(pairwise(_NUMBER.findall(other)))
        for first, second in pairwise(_NUMBER.finditer(title)):
            between = title[first.end() : second.start()]
            if first[0] != second[0] and (first[0], second[0]) in stated and _BETWEEN.fullmatch(between):
                return f"{title[: first.start()]}{second[0]}{between}{first[0]}{title[second.end() :]}".split()
        return None

    def _extended(self, words: Words, other: str) -> Words | None:
        """Into a bundle, a multipack or a part that is made for it."""
        thing = [each for each in self.random.choice(self.titles) if each.isalpha() and fold(each) not in other][-2:]
        count, serves = self.random.choice((2, 3, 4, 6, 10, 12, 24)), self._any("harmless", "serves")
        choices = [[*words, "+", *thing], [*thing, serves, *words]] if thing and "+" not in other else []
        if str(count) not in other and not any(map(" ".join(words).count, (str(count), " x "))):
            choices += [self.random.choice(([f"{count}x", *words], [*words, f"x{count}"], [*words, f"{count}-pack"]))]
        return self.random.choice(choices) if choices else None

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
