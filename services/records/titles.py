"""The best of a product's titles: it says what the other shops say, and little else, in a calm and whole phrase."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from offermatch.services.domain.offers import Profile

# All in the unit of agreement, which runs from 0 to 1.
MARGIN = 0.05  # by which a title must beat the one in place
SHOUTING, ALL_LOWER_CASE, CUT_OFF, ORNAMENT = 0.5, 0.08, 0.6, 0.3
FOR_EACH_REPEAT, FOR_EACH_IDLE_WORD, FOR_EACH_EXTRA, FOR_EACH_LACKING = 0.1, 0.08, 0.05, 0.04
FEWEST_WORDS = 7
DETAILS = 3  # words that no other shop uses; any more are padding
LONG, TOO_LONG = 90, 400  # characters
_TAIL = 10  # characters

_WORD = re.compile(r"[^\W\d_]+|\d+")  # "DX-540T" and "DX540T" are the same three
_CAPITALS = re.compile(r"\b[A-Z]{4,}\b")
_ORNAMENT = re.compile(r"!|\*\*|~~|\?\?|<[a-z/]|&#?\w+;|[\u2600-\u2bff\ufffd\U0001f000-\U0001faff]")
_LOOSE_ENDS = ("..", "…", ",", "-", "–", "/", "&", ":", ";", "|", "(", " with", " for", " and")


class _Wording(NamedTuple):
    words: frozenset[str]
    folded: str
    last: str  # of its words
    faults: float


def best_title(sources: Sequence[Profile], sitting: str) -> Profile:
    """`sitting` is the key of the member whose title is in place."""
    wordings = [_wording(member.offer.title) for member in sources]
    by_shop: dict[str, frozenset[str]] = {}
    for member, wording in zip(sources, wordings, strict=True):
        shop = member.offer.shop
        by_shop[shop] = by_shop[shop] | wording.words if shop in by_shop else wording.words
    shops = Counter(chain.from_iterable(by_shop.values()))
    shared = {word for word, count in shops.items() if count > 1}
    echoes = max(shops.total() - len(shops), 1)  # uses of words beyond the first
    best, highest = sources[0], float("-inf")
    for member, (words, folded, last, faults) in zip(sources, wordings, strict=True):
        merit = (sum(map(shops.__getitem__, words)) - len(words)) / echoes - faults + MARGIN * (member.key == sitting)
        if merit > highest:
            own = words - shared
            is_cut = _ends_inside_a_word(folded, wordings) or (
                last in own and _starts_another(last, shops.keys() - words)
            )
            merit -= _padding(own, member.extraction.text) + CUT_OFF * is_cut
        if merit > highest:
            best, highest = member, merit
    return best


@lru_cache(maxsize=8_192)
def _wording(title: str) -> _Wording:
    title = title[:TOO_LONG]
    folded = title.casefold()
    listed = _WORD.findall(folded)
    words = frozenset(listed)
    faults = max(len(title) - LONG, 0) / LONG / 2 + FOR_EACH_LACKING * max(FEWEST_WORDS - len(words), 0)
    if len(words) < len(listed):
        telling = [word for word in listed if len(word) > 3]
        faults += FOR_EACH_REPEAT * (len(telling) - len(set(telling)))
    if title.islower():
        faults += ALL_LOWER_CASE
    elif title.isupper() or sum(map(len, _CAPITALS.findall(title))) > len(title) / 3:
        faults += SHOUTING
    if folded.endswith(_LOOSE_ENDS) or folded.count("(") > folded.count(")"):
        faults += CUT_OFF
    return _Wording(words, folded, listed[-1] if listed else "", faults + ORNAMENT * bool(_ORNAMENT.search(folded)))


def _padding(words: frozenset[str], read: str) -> float:
    """A word that extraction dropped is sales talk. Other scripts are read in Latin letters, so there is no telling."""
    idle = sum([len(word) > 3 and word.isascii() and word not in read for word in words])
    return FOR_EACH_IDLE_WORD * idle + FOR_EACH_EXTRA * max(len(words) - idle - DETAILS, 0)


def _ends_inside_a_word(folded: str, wordings: Sequence[_Wording]) -> bool:
    tail = folded[-_TAIL:]
    return any(each.folded.partition(tail)[2][:1].isalpha() for each in wordings if each.folded is not folded)


def _starts_another(last: str, others: Iterable[str]) -> bool:
    return len(last) > 1 and any(word.startswith(last) for word in others)
