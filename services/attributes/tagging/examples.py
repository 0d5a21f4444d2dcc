"""Training examples with no labelling: each offer's own values, located in its title."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from offermatch.services.attributes.tagging.tokens import MAX_CHARACTERS, MAX_VALUE_TOKENS, split
from offermatch.services.domain.offers import Offer

FIELDS = ("brand", "mpn")
MAX_NAME_CHARACTERS = 80
MAX_VALUES = 60
MAX_ENDING = 3
MAX_REPEATS = 5


class Mention(NamedTuple):
    name: str
    start: int
    length: int
    ending: int  # letters of the last token that are not part of the value: 1 for "Men" in "Mens"


class Example(NamedTuple):
    title: str
    category: str
    size: int  # in tokens; 0 if the offer states nothing
    stated: frozenset[str]
    mentions: list[Mention]

    def settles(self, name: str) -> bool:
        """Whether the lack of a mention shows that the title has no such value.

        An empty `brand` or `mpn` says nothing of the title, nor does an offer with no attributes at all.
        """
        return name in self.stated or (name not in FIELDS and not self.stated.issubset(FIELDS))


def read_example(offer: Offer) -> Example:
    values = dict(list(offer.attributes.items())[:MAX_VALUES])
    values.update((name, value) for name, value in zip(FIELDS, (offer.brand, offer.mpn), strict=True) if value)
    values = {name: value for name, value in values.items() if value.strip() and 0 < len(name) <= MAX_NAME_CHARACTERS}
    words = [token.lstrip().casefold() for token in split(offer.title)] if values else []
    mentions = [mention for name, value in values.items() for mention in _locate(name, value, words)]
    return Example(offer.title, offer.category or "", len(words), frozenset(values), mentions)


def _locate(name: str, value: str, words: list[str]) -> list[Mention]:
    """The value as written; failing that without punctuation ("AB-12", "AB12"); failing that with an ending."""
    value = "".join(value[:MAX_CHARACTERS].casefold().split())
    bare = _bare(value)
    if not bare:
        return []
    found = list(_mentions(name, value, words, 0))
    if not found and len(bare) > 3 and not bare.isdigit():
        found = list(_mentions(name, bare, [_bare(word) for word in words], 0))
    if not found and name not in FIELDS and len(value) > 2 and value.isalpha():
        found = list(_mentions(name, value, words, MAX_ENDING))
    return found[:MAX_REPEATS]


def _bare(text: str) -> str:
    return text if text.isalnum() else "".join(filter(str.isalnum, text))


def _mentions(name: str, value: str, words: list[str], max_ending: int) -> Iterator[Mention]:
    text = "".join(words)
    at = text.find(value)
    if at < 0:
        return
    edges = [0, *accumulate(map(len, words))]
    starts = {edges[index]: index for index, word in enumerate(words) if word}
    ends = {edges[index + 1]: index + 1 for index, word in enumerate(words) if word}
    while at >= 0:
        end = at + len(value)
        ending = next((extra for extra in range(max_ending + 1) if end + extra in ends), None)
        if at in starts and ending is not None and (length := ends[end + ending] - starts[at]) <= MAX_VALUE_TOKENS:
            yield Mention(name, starts[at], length, ending)
        at = text.find(value, at + 1)
