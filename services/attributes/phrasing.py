"""Differences that show in how two titles are put together, whatever the words mean.

Shops name variants from one template, so titles that are nearly the same deserve a closer look than those that are not.
"""

from rapidfuzz.distance import Indel

from offermatch.services.attributes.text import without_umlauts
from offermatch.services.domain.offers import Reading

Sides = tuple[list[str], list[str]]

MOST_REPLACED = 2
MOST_ADDED = 3
FEWEST_SHARED = 3
SHORTEST_TELLING_CODE = 4


def made_for(own: Reading, other: Reading) -> bool:
    """Whether one is for the other: "brushes for Cleanix RV900" beside "Cleanix RV900 vacuum"."""
    return bool(other.words) and other.words[0] in own.serves and set(other.serves).isdisjoint(own.serves)


def odd_words(left: Reading, right: Reading, passed_over: set[str]) -> Sides | None:
    """The few words in which otherwise equal titles part: left and right, or a lone "tester"."""
    shared = set(left.words).intersection(right.words)
    if len(shared) < FEWEST_SHARED or max(len(left.words), len(right.words)) > len(shared) + MOST_ADDED:
        return None
    ours, theirs = _unsaid(left, right, passed_over), _unsaid(right, left, passed_over)
    if ours and theirs:
        # Beside a shared code, only the same template makes a word suspect; elsewhere it is a synonym.
        suspect = not shared_codes(left, right) or _templated(left, right, shared)
        return (ours, theirs) if suspect and max(len(ours), len(theirs)) <= MOST_REPLACED else None
    # A model code already says what more words could only describe, unless one of them is its suffix: 13700K, 13700KF.
    stems = tuple(word for word in (right if ours else left).words if word not in shared and not word.isalpha())
    suspect = not shared_codes(left, right) or any(word.startswith(stems) for word in ours + theirs)
    return (ours, theirs) if (ours or theirs) and suspect else None


def _templated(left: Reading, right: Reading, shared: set[str]) -> bool:
    """Whether the words that both titles have stand in the same places."""
    ours, theirs = ([word if word in shared else None for word in each.words] for each in (left, right))
    return ours == theirs


def transposed(left: Reading, right: Reading) -> Sides | None:
    """Two words that change places while all else stays: HDMI to VGA; 16 GB of one thing and 32 GB of another."""
    if len(left.text) != len(right.text) or len(ours := left.text.split()) != len(theirs := right.text.split()):
        return None
    places = [at for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    if len(places) != 2:
        return None
    first, second = (ours[at] for at in places)
    if [theirs[at] for at in places] != [second, first]:
        return None
    # Neighbours may swap freely, unless they are two values of one kind.
    one_kind = first.lstrip("0123456789.") == second.lstrip("0123456789.") or {first, second}.issubset(
        left.attributes.get("colour", ())
    )
    span = slice(places[0], places[1] + 1)
    return (ours[span], theirs[span]) if one_kind or places[1] - places[0] == 2 else None


def _unsaid(own: Reading, other: Reading, passed_over: set[str]) -> list[str]:
    return [
        word for word in own.words if not (word in other.words or word in passed_over or _respelled(word, own, other))
    ]


def _respelled(word: str, own: Reading, other: Reading) -> bool:
    """Spaced otherwise, cut short or misspelled."""
    spare = [each for each in other.words if each not in own.words]
    if word.isdecimal() and word in other.numbers:
        return True
    if len(word) <= 3:
        return any((word in each and each in own.squashed) or _shortens(word, each) for each in spare)
    if without_umlauts(word) in without_umlauts(other.squashed):
        return True
    return word.isalpha() and any(_shortens(each, word) or Indel.distance(word, each) == 1 for each in spare)


def _shortens(short: str, long: str) -> bool:
    return len(short) > 2 and len(long) > 4 and long.isalpha() and long.startswith(short)


def shared_codes(left: Reading, right: Reading) -> list[str]:
    """The model codes of either title that the other holds too, however it spaces them."""
    return [
        code
        for own, other in ((left, right), (right, left))
        for code in own.codes
        if len(code) >= SHORTEST_TELLING_CODE and code in other.squashed
    ]
