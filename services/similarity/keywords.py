"""Names groups by the words that their members share, and the other groups' lack."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from offermatch.services.domain.offers import Profile

Words = dict[str, int]  # each with its place in a title

KEYWORDS = 4
LEAST_SHARE = 0.4  # of a group's products
SHARE_OF_A_SHORT_WORD = 0.75  # "tv" is one, but most are like "in"
READ_WORDS = 30
_WORD = re.compile(r"[^\W_]{2,30}")


def words_of(members: Sequence[Profile]) -> Words:
    """Those in at least half of a product's titles, as shops spell them, less sales talk."""
    titles = [_WORD.findall(each.offer.title.casefold())[:READ_WORDS] for each in members]
    uses = Counter(word for title in titles for word in set(title))
    read = " ".join(each.extraction.text for each in members)
    return {
        word: place
        for title in titles
        for place, word in enumerate(title)
        if 2 * uses[word] >= len(titles) and not word.isdigit() and (word in read or not word.isascii())
    }


def keywords(groups: Sequence[Sequence[Words]]) -> list[list[str]]:
    """For each group, in the order that titles have them."""
    overall, total = Counter(word for group in groups for words in group for word in words), sum(map(len, groups))
    return [_telling(group, overall, total) for group in groups]


def _telling(group: Sequence[Words], overall: Counter[str], total: int) -> list[str]:
    uses = Counter(word for words in group for word in words)
    least = min(max(LEAST_SHARE * len(group), 2), max(uses.values(), default=0))
    worth = {
        word: count * math.log(1 + total / overall[word])
        for word, count in uses.items()
        if count >= least and (len(word) > 2 or count >= SHARE_OF_A_SHORT_WORD * len(group))
    }
    chosen = sorted(worth, key=lambda word: (-worth[word], word))[:KEYWORDS]
    return sorted(chosen, key=lambda word: sum(words.get(word, 0) for words in group) / uses[word])
