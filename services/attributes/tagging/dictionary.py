"""Values seen in training titles, each with how often its words did mean that attribute."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offermatch.services.attributes.tagging.arrays import Flags, Floats, Ints, find, floats, mix, ranges, runs
from offermatch.services.attributes.tagging.corpus import Corpus
from offermatch.services.attributes.tagging.tokens import MAX_VALUE_TOKENS, Tokens

MAX_ENTRIES = 30_000
MAX_NAMES_A_PHRASE = 6  # "1" or "yes" is a value of hundreds of names


class Matches(NamedTuple):
    start: Ints
    length: Ints
    name: Ints
    ending: Ints
    counts: Floats  # titles where it was the value, and titles where it stood: in all, then in this category

    @property
    def rate(self) -> Floats:
        """How often such a match was right: in this category, drawn towards the rate in all."""
        right, seen, right_here, seen_here = self.counts.T
        return floats((right_here + right / (seen + 1)) / (seen_here + 1))


@dataclass(frozen=True)
class Dictionary:
    prefixes: Ints  # sorted keys of every phrase's first words, which serve as a trie
    phrases: Ints  # sorted, one an entry
    names: Ints
    endings: Ints
    counts: Ints  # right and seen, an entry
    local_keys: Ints  # sorted keys of an entry in a category
    local_counts: Ints  # right and seen, a key; the last row is zeros

    def match(self, tokens: Tokens, categories: Ints) -> Matches:
        start, length, entry = self.scan(tokens)
        local = find(self.local_keys, _local(entry, categories[tokens.title[start]]))
        counts = floats(np.hstack([self.counts[entry], self.local_counts[local]]))
        return Matches(start, length, self.names[entry], self.endings[entry], counts)

    def scan(self, tokens: Tokens) -> tuple[Ints, Ints, Ints]:
        """The start, length and entry of every match, the shortest first."""
        start, keys = np.arange(len(tokens.words)), tokens.words
        found = []
        for length in range(1, MAX_VALUE_TOKENS + 1):
            known = find(self.prefixes, keys) >= 0
            start, keys = start[known], keys[known]
            found.append(np.stack([start, np.full(len(start), length), keys]))
            room = tokens.after[start] >= length
            if not len(start := start[room]):
                break
            keys = mix(keys[room], tokens.words[start + length])
        table: Ints = np.hstack(found)
        start, lengths, keys = table[0, :], table[1, :], table[2, :]
        low = np.searchsorted(self.phrases, keys)
        match, entry = ranges(low, np.searchsorted(self.phrases, keys, "right") - low)
        return start[match], lengths[match], entry


def learn_dictionary(corpus: Corpus, usable: Flags) -> Dictionary:
    """Learn from the titles flagged as usable."""
    mention = _commonest_mentions(corpus, usable)
    start, length = corpus.start[mention], corpus.length[mention]
    owner, size = ranges(np.ones_like(length), length)
    prefixes = np.unique(corpus.tokens.phrases(start[owner], size))
    phrases, names, none = corpus.phrase[mention], corpus.name[mention], np.zeros(0, np.int64)
    dictionary = Dictionary(prefixes, phrases, names, corpus.ending[mention], none, none, none)

    start, _, entry = dictionary.scan(corpus.tokens)
    title, entry = np.divmod(np.unique(corpus.tokens.title[start] * MAX_ENTRIES + entry), MAX_ENTRIES)
    telling = usable[title] & corpus.settles(title, names[entry])
    title, entry = title[telling], entry[telling]
    right = corpus.confirms(title, names[entry], phrases[entry])
    keys, local = np.unique(_local(entry, corpus.categories[title]), return_inverse=True)
    counts, local_counts = _tally(entry, right, len(phrases)), _tally(local, right, len(keys) + 1)
    return replace(dictionary, counts=counts, local_keys=keys, local_counts=local_counts)


def _commonest_mentions(corpus: Corpus, usable: Flags) -> Ints:
    """One mention for each entry worth keeping, with its usual ending, in the order of their phrases."""
    mention = np.flatnonzero(usable[corpus.title])
    keys = mix(corpus.phrase, corpus.name)
    _, first, count = np.unique(mix(keys, corpus.ending)[mention], return_index=True, return_counts=True)
    mention = mention[first[np.argsort(-count, kind="stable")]]
    mention = mention[np.sort(np.unique(keys[mention], return_index=True)[1])][:MAX_ENTRIES]
    mention = mention[np.argsort(corpus.phrase[mention], kind="stable")]
    opens, run = runs(corpus.phrase[mention])
    kept: Ints = mention[np.arange(len(mention)) - opens[run] < MAX_NAMES_A_PHRASE]
    return kept


def _local(entry: Ints, category: Ints) -> Ints:
    return (category + 1) * MAX_ENTRIES + entry


def _tally(keys: Ints, right: Flags, size: int) -> Ints:
    return np.column_stack([np.bincount(keys[right], minlength=size), np.bincount(keys, minlength=size)])
