"""Changes one attribute of a title to another value that the catalog has. A synonym is never another value."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from offermatch.services.attributes.differences import Contrast, Values
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.domain.offers import Offer

MOST_PHRASES = 5_000
TRIES = 5


class Swapper:
    def __init__(self, titles: Sequence[Sequence[str]], extractor: Extractor, contrast: Contrast) -> None:
        self._contrast = contrast
        phrases = [
            phrase
            for phrase, _ in Counter(each for title in titles for each in _phrases(title)).most_common(MOST_PHRASES)
        ]
        extractions = extractor.read([Offer("", "", " ".join(phrase)) for phrase in phrases])
        self._meanings: dict[tuple[str, ...], tuple[str, Values]] = {}
        self._spellings: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for phrase, extraction in zip(phrases, extractions, strict=True):
            # Two words count only as a number and its unit.
            if (
                len(extraction.attributes) == 1
                and "model" not in extraction.attributes
                and not (phrase[1:] and extraction.words)
            ):
                [(name, _)] = [self._meanings[phrase]] = extraction.attributes.items()
                self._spellings[name].append(phrase)

    def __call__(self, title: Sequence[str], random: Random) -> list[str] | None:
        places = [
            (at, phrase)
            for at in range(len(title))
            for size in (2, 1)
            if (phrase := tuple(title[at : at + size])) in self._meanings
        ]
        for _ in range(TRIES if places else 0):
            at, phrase = random.choice(places)
            name, values = self._meanings[phrase]
            other = random.choice(self._spellings[name])
            if self._contrast.conflict(name, values, self._meanings[other][1]):
                return [*title[:at], *other, *title[at + len(phrase) :]]
        return None


def _phrases(title: Sequence[str]) -> list[tuple[str, ...]]:
    return [*((word,) for word in title), *(pair for pair in pairwise(title) if pair[0][0].isdigit())]
