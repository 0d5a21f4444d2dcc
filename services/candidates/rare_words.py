"""An inverted index of titles' rare words, which lets a large vector index scan less.

A partner that lies in a cluster which the search passes over nearly always shares a rare word with the offer. Such
entries are measured by their vectors and compete with the index's hits, so both together come close to exact search.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from offermatch.services.domain.offers import Extraction, Vectors, exact_key
from offermatch.services.domain.ports import NO_ENTRY, Catalog, Entries

MOST_HOLDERS = 255  # a word with more is common, and is left to the vectors
MOST_WORDS = 32  # of a title
MEASURED = 16  # entries for each search
SCANNED_AS_AT = 100_000  # entries: a larger index scans no more than one of this size
LEAST_EFFORT = 0.05  # with less, rare words no longer make up for what is passed over

_NONE: Entries = np.empty(0, np.int64)


def effort_at(entries: int) -> float:
    return min(max(SCANNED_AS_AT / entries, LEAST_EFFORT), 1.0)


def _words(extraction: Extraction) -> list[int]:
    return list(map(exact_key, extraction.words[:MOST_WORDS]))


def post_words(catalog: Catalog, after: int, count: int) -> int:
    """Adds up to `count` entries to their words' postings. Returns the last, or `after` if there is none."""
    if not (extractions := catalog.extractions_after(after, count)):
        return after
    added = defaultdict(list)
    for entry, extraction in extractions.items():
        for word in _words(extraction):
            added[word].append(entry)
    stored, postings, doubled = catalog.postings(added), dict[int, list[int]](), dict[int, list[int]]()
    for word, entries in added.items():
        if word not in stored:
            postings[word] = entries
        elif earlier := stored[word].tolist():
            postings[word] = earlier + entries
            # Retired entries are looked for only when a list has doubled, which costs two look-ups a posting.
            if len(postings[word]).bit_length() > len(earlier).bit_length():
                doubled[word] = earlier
    live = catalog.live_entries(set(chain.from_iterable(doubled.values())))
    postings |= {word: [*filter(live.__contains__, earlier), *added[word]] for word, earlier in doubled.items()}
    last = max(extractions)
    catalog.post({word: each if len(each) <= MOST_HOLDERS else [] for word, each in postings.items()}, after, last)
    return last


def by_rare_words(
    extractions: Sequence[Extraction], vectors: Vectors, found: Entries, catalog: Catalog
) -> tuple[Vectors, Entries]:
    """Cosines and entries of those that share the rarest words with each, less the entries in its row of `found`."""
    words = list(map(_words, extractions))
    postings = catalog.postings(set(chain.from_iterable(words)))
    entries = _best_holders([[postings.get(word, _NONE) for word in row] for row in words], found)
    stored, stored_vectors = catalog.vectors_of(np.unique(entries[entries != NO_ENTRY]).tolist())
    live, cosines = np.isin(entries, stored), np.full(entries.shape, -1, np.float32)
    if len(stored):
        others = stored_vectors[np.searchsorted(stored, entries[live])]
        cosines[live] = np.einsum("ij,ij->i", vectors[np.nonzero(live)[0]], others)
    return cosines, np.where(live, entries, NO_ENTRY)


def _best_holders(postings: Sequence[Sequence[Entries]], found: Entries) -> Entries:
    """For each row of postings, the entries with the highest sum of their words' rarities; the latest among equals."""
    best = np.full((len(postings), MEASURED), NO_ENTRY, np.int64)
    lists = list(chain.from_iterable(postings))
    sizes, holders = np.array(list(map(len, lists)), np.int64), np.concatenate([_NONE, *lists])
    rows = np.repeat(np.repeat(np.arange(len(postings)), list(map(len, postings))), sizes)
    span = max(holders.max(initial=0), found.max(initial=0)) + 1
    cells, places = np.unique(rows * span + holders, return_inverse=True)
    scores = np.bincount(places, np.repeat(np.log(4 * MOST_HOLDERS / sizes.clip(1)), sizes))
    new = ~np.isin(cells, (np.arange(len(found))[:, None] * span + found)[found != NO_ENTRY])
    rows, holders = np.divmod(cells[new][::-1], span)
    order = np.lexsort((-scores[new][::-1], rows))
    rows, holders = rows[order], holders[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = ranks < MEASURED
    best[rows[kept], ranks[kept]] = holders[kept]
    return best
