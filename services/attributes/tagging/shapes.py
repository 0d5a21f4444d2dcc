"""What each name's values are made of, which keeps the CRF from guessing in titles unlike any that taught it.

Part numbers learned from one shop's English titles would otherwise be found among the words of another's Hebrew ones.
"""

from dataclasses import dataclass

import numpy as np

from offermatch.services.attributes.tagging.arrays import Flags, Ints, ranges
from offermatch.services.attributes.tagging.corpus import Corpus
from offermatch.services.attributes.tagging.tokens import OTHER_LETTER, Tokens

SHAPES = 4 * OTHER_LETTER
MIN_SHARE = 0.005


@dataclass(frozen=True)
class Shapes:
    usual: Flags  # a row a name, a column a shape

    @classmethod
    def learn(cls, corpus: Corpus, names: int) -> "Shapes":
        shapes = _shapes(corpus.tokens, corpus.start, corpus.length)
        counts = np.bincount(corpus.name * SHAPES + shapes, minlength=names * SHAPES).reshape(names, SHAPES)
        return cls(counts > MIN_SHARE * counts.sum(axis=1, keepdims=True))

    def allow(self, tokens: Tokens, name: Ints, start: Ints, length: Ints) -> Flags:
        allowed: Flags = self.usual[name, _shapes(tokens, start, length)]
        return allowed


def _shapes(tokens: Tokens, start: Ints, length: Ints) -> Ints:
    """The kinds of character in each span, and one more bit for whether its title has letters that are not Latin."""
    other_script = np.bincount(tokens.title, tokens.characters & OTHER_LETTER) > 0
    in_span = np.bitwise_or.reduceat(tokens.characters[ranges(start, length)[1]], np.cumsum(length) - length)
    shapes: Ints = in_span + 2 * OTHER_LETTER * other_script[tokens.title[start]]
    return shapes
