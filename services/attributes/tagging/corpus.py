"""Training examples as arrays."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.attributes.tagging.arrays import Flags, Ints, mix
from offermatch.services.attributes.tagging.examples import FIELDS, Example
from offermatch.services.attributes.tagging.schema import Schema
from offermatch.services.attributes.tagging.tokens import Tokens


class Corpus:
    def __init__(self, examples: Sequence[Example], schema: Schema) -> None:
        self.tokens = Tokens([example.title for example in examples])
        self.categories = schema.categories(example.category for example in examples)
        rows = [
            (title, schema.numbers[name], start, length, ending)
            for title, example in enumerate(examples)
            for name, start, length, ending in example.mentions
            if name in schema.numbers
        ]
        # One entry a mention.
        self.title, self.name, start, self.length, self.ending = np.array(rows, np.int64).reshape(-1, 5).T
        self.start: Ints = self.tokens.first[self.title] + start
        self.phrase = self.tokens.phrases(self.start, self.length)
        self._answers = mix(self.title, self.name, self.phrase)
        self._kinds = np.array([FIELDS.index(name) if name in FIELDS else len(FIELDS) for name in schema.names])
        self._settled = np.array([[example.settles(name) for name in (*FIELDS, "")] for example in examples])

    def __len__(self) -> int:
        return len(self.categories)

    def settles(self, title: Ints, name: Ints) -> Flags:
        """Whether each offer's fields can tell a right value for that name from a wrong one."""
        settled: Flags = self._settled[title, self._kinds[name]]
        return settled

    def confirms(self, title: Ints, name: Ints, phrase: Ints) -> Flags:
        return np.isin(mix(title, name, phrase), self._answers)
