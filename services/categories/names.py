"""Classifying with no examples: by the names of categories that a title, or the shop's own category, spells out."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from offermatch.services.attributes.text import normal_text, normal_words
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.taxonomy import Taxonomy, levels_of
from offermatch.services.domain.offers import Offer

Phrase = tuple[str, ...]

SURE = 0.7
READ_TITLE = 200  # characters
# Log-odds against "none of these".
ONE_WORD, EACH_FURTHER_WORD, OWN_CATEGORY, CONTEXT = 0.8, 2.2, 3.0, 1.2
LAST_OF_A_RUN, MODIFIER, ASIDE, FIRST_WORD, TOPIC = 0.7, -1.5, -2.0, -1.5, -2.0
PART_OF_NAME, NOUN_OF_NAME = -0.5, -3.0
MOST_NAMESAKES = 12  # a phrase that more names have, such as "accessories", says nothing
_ALTERNATIVES = re.compile(r"\s*(?:[,&/]|\band\b)\s*")
_CLAUSES = re.compile(r"[,;:|()\[\]]| - ")
_PLURAL = re.compile(r"(?:(?<=ch|sh|ss)es|(?<=x)es|(?<=[^s])s)$")


class Names:
    def __init__(self, taxonomy: Taxonomy, vocabulary: Vocabulary) -> None:
        self._taxonomy, self._asides = taxonomy, vocabulary.serves_cues | vocabulary.included_cues
        self._nodes: dict[Phrase, dict[int, float]] = {}
        self._context: list[frozenset[str]] = [frozenset()]  # the words of each node's path
        for node in range(1, len(taxonomy.paths)):
            name = taxonomy.name(node)
            self._context.append(self._context[taxonomy.parents[node]].union(_stems(name)))
            for phrase, worth in _phrases(name, node in taxonomy.branches):
                self._nodes.setdefault(phrase, {}).setdefault(node, worth)
        for phrase, nodes in self._nodes.items():
            if len(nodes) > MOST_NAMESAKES:
                self._nodes[phrase] = {node: worth for node, worth in nodes.items() if worth > PART_OF_NAME}
        self._whole = {phrase for phrase, nodes in self._nodes.items() if max(nodes.values(), default=0) > 0}
        self._starts = {phrase[:length] for phrase in self._nodes for length in range(1, len(phrase) + 1)}

    def __call__(self, offer: Offer) -> int:
        """The deepest node that is sure. A part of a name counts only beside another word of its path."""
        clauses = list(map(_stems, _CLAUSES.split(normal_text(offer.title[:READ_TITLE]))))
        own = list(map(_stems, levels_of(offer.category or "")))
        brand = set(_stems(offer.brand or ""))
        words = {word for each in (*clauses, *own) for word in each} - brand
        found = [each for at, clause in enumerate(clauses) for each in self._found(clause, not at, brand)]
        for height, level in enumerate(reversed(own)):
            found += [(phrase, worth + OWN_CATEGORY - height) for phrase, worth in self._found(level, False, set())]
        odds: dict[int, float] = {}
        for phrase, worth in found:
            for node, base in self._nodes[phrase].items():
                context = len((self._context[node] & words).difference(phrase))
                if base > 0 or context:
                    odds[node] = max(odds.get(node, 0), math.exp(base + worth + CONTEXT * min(context, 3)))
        return self._taxonomy.deepest(odds, SURE * (1 + sum(odds.values())))

    def _found(self, words: Phrase, opens: bool, brand: set[str]) -> Iterator[tuple[Phrase, float]]:
        """Names that lie in no longer one. In "coffee table" the last is the thing, and after a "for" none is."""
        spans: list[tuple[int, int]] = []
        for start in range(len(words)):
            end, longest = start + 1, 0
            while end <= len(words) and words[start:end] in self._starts:
                end, longest = end + 1, end if words[start:end] in self._nodes else longest
            if longest > (spans[-1][1] if spans else 0) and not brand.issuperset(words[start:longest]):
                spans.append((start, longest))
        aside = next((at for at, word in enumerate(words) if word in self._asides), len(words))
        for start, end in spans:
            worth = (
                MODIFIER
                if any(other == end and words[other:to] in self._whole for other, to in spans)
                else LAST_OF_A_RUN * (end in (aside, len(words)))
            )
            worth += ASIDE * (start > aside) + FIRST_WORD * (opens and end == 1 and len(words) > 2)
            yield words[start:end], worth


def _phrases(name: str, is_branch: bool) -> Iterator[tuple[Phrase, float]]:
    """The things that a name lists. Its parts may share a word, as in "Cat & Dog Beds" and "Fishing Baits & Lures"."""
    parts = [words for part in _ALTERNATIVES.split(normal_text(name)) if (words := normal_words(part))]
    for part in parts:
        words = part
        if len(parts[-1]) > 1 and part is not parts[-1] and not _PLURAL.search(part[-1]):
            words = [*part, parts[-1][-1]]
        elif len(part) == 1 and len(parts[0]) > 1:
            words = [*parts[0][:-1], *part]
        phrase = tuple(map(_stem, words))
        is_topic = is_branch and len(words) == 1 and not _PLURAL.search(words[0])  # "Basketball", above "Basketballs"
        yield phrase, ONE_WORD + EACH_FURTHER_WORD * (len(phrase) - 1) + TOPIC * is_topic
        if len(phrase) > 2:
            yield phrase[-2:], PART_OF_NAME
        if len(phrase) > 1:
            yield phrase[-1:], NOUN_OF_NAME


def _stems(text: str) -> Phrase:
    return tuple(map(_stem, normal_words(text)))


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    """The same for singular and plural, if not always a word."""
    return _PLURAL.sub("", word).replace("ie", "y") if len(word) > 3 else word
