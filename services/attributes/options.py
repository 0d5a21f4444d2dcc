"""A variant's option against another offer's title: "Size: 42" beside "... running shoe - 44"."""

from collections.abc import Collection
from typing import NamedTuple

from offermatch.services.domain.offers import Extraction

MOST_OPTIONS = 3  # more fields than this are a specification table
MOST_ADDED = 5


class OptionsRead(NamedTuple):
    echoed: set[str]  # the other title's words that spell out an option
    unmet: tuple[str, ...]  # options that it does not spell out, although it adds something
    added: tuple[str, ...]


def options_against(own: Extraction, other: Extraction, no_options: Collection[str]) -> OptionsRead | None:
    """Only where the other title is this one with a few more words."""
    options = [(name, values) for name, values in own.attributes.items() if name not in no_options]
    if not 0 < len(options) <= MOST_OPTIONS:
        return None
    ours, theirs = set(own.text.split()), other.text.split()
    added = [word for word in theirs if word not in ours]
    if not 0 < len(added) <= MOST_ADDED or len(ours.difference(theirs)) > 1:
        return None
    echoed, unmet = set[str](), []
    for value in (value for name, values in options if name not in other.attributes for value in values):
        words = value.lower().split()
        if ours.issuperset(words):
            continue
        if "".join(words) in added or set(words) <= {*theirs, *other.numbers}:
            echoed.update(["".join(words), *words])
        else:
            unmet.append(value)
    rest = tuple(word for word in added if word not in echoed)
    return OptionsRead(echoed, tuple(unmet) if rest else (), rest)
