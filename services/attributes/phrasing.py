"""Differences that show in how two titles are put together, whatever the words mean."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from offermatch.services.domain.offers import Reading

MOST_SWAPPED = 2
FEWEST_SHARED = 3


def made_for(own: Reading, other: Reading) -> bool:
    """Whether one is for the other: "brushes for Cleanix RV900" beside "Cleanix RV900 vacuum"."""
    return bool(other.words) and other.words[0] in own.serves and set(other.serves).isdisjoint(own.serves)


def swapped_words(left: Reading, right: Reading) -> tuple[Sequence[str], Sequence[str]] | None:
    """The one place where otherwise equal titles part. Shops name variants so: left and right, fig and lime."""
    ours, theirs = left.words, right.words
    if abs(len(ours) - len(theirs)) >= MOST_SWAPPED:
        return None
    start = _shared_start(ours, theirs)
    end = _shared_start(ours[start:][::-1], theirs[start:][::-1])
    ours, theirs = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    if start + end < FEWEST_SHARED or not (0 < len(ours) <= MOST_SWAPPED and 0 < len(theirs) <= MOST_SWAPPED):
        return None
    return None if _respelled(ours, theirs) else (ours, theirs)


def _shared_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    return next(
        (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
    )


def _respelled(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Reordered, spaced otherwise, cut short or misspelled."""
    short, long = sorted(("".join(ours), "".join(theirs)), key=len)
    if short == long or sorted(ours) == sorted(theirs):
        return True
    return len(short) > 3 and long.isalpha() and (long.startswith(short) or Levenshtein.distance(short, long) == 1)
