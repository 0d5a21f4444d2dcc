"""Offers as a transformer reads them. Like n-grams, they travel as one table of integers, padded with zeros."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer

MOST_PIECES = 96
LONGEST_TEXT = 500
# A cell is a piece's id plus one, with these bits above it.
SECOND_TEXT = 1 << 24
ECHOED = 1 << 25  # the other text has this piece
ECHOED_AFTER = 1 << 26  # and after the same piece


def spelled_out(offer: Offer) -> str:
    title = offer.title[:LONGEST_TEXT]
    unsaid = [text for text in (offer.brand, offer.mpn) if text and text.casefold() not in title.casefold()]
    return " ".join([*unsaid, title])[:LONGEST_TEXT]


class Wordpieces:
    def __init__(self, path: Path) -> None:
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise OffermatchError("This model holds a transformer", "Install offermatch[tokenizers].") from None
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_PIECES)

    def of_texts(self, texts: Sequence[str]) -> NDArray[np.int32]:
        return _table([[piece + 1 for piece in each.ids] for each in self._tokenizer.encode_batch(list(texts))])

    def of_pairs(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.int32]:
        """What the two texts share is marked: a transformer would need many examples to learn to see it."""
        return _table(
            [_marked(each.ids, each.sequence_ids, each.type_ids) for each in self._tokenizer.encode_batch(list(pairs))]
        )


def _marked(pieces: Sequence[int], sides: Sequence[int | None], segments: Sequence[int]) -> list[int]:
    steps = list(pairwise([-1, *pieces]))
    held = {(side, part) for step, side in zip(steps, sides, strict=True) for part in (step, step[1])}
    cells = []
    for step, side, segment in zip(steps, sides, segments, strict=True):
        echo = 0 if side is None else ECHOED * ((1 - side, step[1]) in held) + ECHOED_AFTER * ((1 - side, step) in held)
        cells.append(step[1] + 1 + SECOND_TEXT * bool(segment) + echo)
    return cells


def _table(rows: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    table = np.zeros((len(rows), max(map(len, rows), default=0) or 1), np.int32)
    for at, row in enumerate(rows):
        table[at, : len(row)] = row
    return table
