"""Differences that show in how two titles are put together, whatever the words mean.

Shops name variants from one template, so titles that are nearly the same deserve a closer look than those that are not.
"""

from rapidfuzz.distance import Indel

from offermatch.services.attributes.text import without_umlauts
from offermatch.services.domain.offers import Extraction

Sides = tuple[list[str], list[str]]

MOST_REPLACED = 2
MOST_ADDED = 3
FEWEST_SHARED = 3
SHORTEST_TELLING_CODE = 4


def made_for(own: Extraction, other: Extraction) -> bool:
    """Whether one is for the other: "brushes for Cleanix RV900" beside "Cleanix RV900 vacuum"."""
    return bool(other.words) and other.words[0] in own.serves and set(other.serves).isdisjoint(own.serves)


def odd_words(left: Extraction, right: Extraction, passed_over: set[str]) -> Sides | None:
    """The few words in which otherwise equal titles part: left and right, or a lone "tester"."""
    shared = set(left.words).intersection(right.words)
    if len(shared) < FEWEST_SHARED or max(len(left.words), len(right.words)) > len(shared) + MOST_ADDED:
        return None
    # Beside a shared code, only the same template makes a word suspect; elsewhere it is a synonym.
    coded = bool(shared_codes(left, right))
    replacing = not coded or _templated(left, right, shared)
    own, other = ([word for word in each.words if word not in shared] for each in (left, right))
    if not replacing and (all(map(str.isalpha, own)) or all(map(str.isalpha, other))):
        return None
    ours, theirs = _unsaid(own, other, left, right, passed_over), _unsaid(other, own, right, left, passed_over)
    if ours and theirs:
        return (ours, theirs) if replacing and max(len(ours), len(theirs)) <= MOST_REPLACED else None
    # A model code already says what more words could only describe, unless one of them is its suffix: 13700K, 13700KF.
    stems = tuple(word for word in (other if ours else own) if not word.isalpha())
    suspect = not coded or any(word.startswith(stems) for word in ours + theirs)
    return (ours, theirs) if (ours or theirs) and suspect else None


def _templated(left: Extraction, right: Extraction, shared: set[str]) -> bool:
    """Whether the words that both titles have stand in the same places."""
    return len(left.words) == len(right.words) and all(
        ours == theirs or not (ours in shared or theirs in shared)
        for ours, theirs in zip(left.words, right.words, strict=True)
    )


def transposed(left: Extraction, right: Extraction) -> Sides | None:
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


def _unsaid(words: list[str], spare: list[str], own: Extraction, other: Extraction, passed_over: set[str]) -> list[str]:
    return [word for word in words if not (word in passed_over or _respelled(word, spare, own, other))]


def _respelled(word: str, spare: list[str], own: Extraction, other: Extraction) -> bool:
    """Spaced otherwise, cut short or misspelled. `spare` are the words that only the other has."""
    if word.isdecimal() and word in other.numbers:
        return True
    if len(word) <= 3:
        return any(each in own.squashed or _shortens(word, each) for each in spare if word in each)
    if word in other.squashed or without_umlauts(word) in without_umlauts(other.squashed):
        return True
    return word.isalpha() and any(_shortens(each, word) or Indel.distance(word, each) == 1 for each in spare)


def _shortens(short: str, long: str) -> bool:
    return len(short) > 2 and len(long) > 4 and long.isalpha() and long.startswith(short)


def shared_codes(left: Extraction, right: Extraction) -> list[str]:
    """The model codes of either title that the other holds too, however it spaces them."""
    ours = [code for code in left.codes if code in right.squashed and len(code) >= SHORTEST_TELLING_CODE]
    return ours + [code for code in right.codes if code in left.squashed and len(code) >= SHORTEST_TELLING_CODE]
