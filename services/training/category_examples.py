"""Which category each offer is an example of."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from offermatch.services.attributes.tagging.arrays import Ints
from offermatch.services.categories.classifier import Classifier
from offermatch.services.categories.taxonomy import ROOT, Taxonomy
from offermatch.services.domain.offers import Offer

FEWEST_EXAMPLES = 3  # a category with fewer counts for its parent
_NAMED_OF_EACH = 100


def taught_nodes(classifier: Classifier, offers: Sequence[Offer]) -> Ints:
    """A shop's category that a given taxonomy lacks stands for the node where its offers' names put most of them."""
    taxonomy, foreign = classifier.taxonomy, dict[str | None, list[Offer]]()
    for offer in offers:
        if classifier.complete and offer.category and not taxonomy.locate(offer.category):
            foreign.setdefault(offer.category, []).append(offer)
    mapped = {}
    for category, own in foreign.items():
        named = Counter(map(classifier.names, own[:_NAMED_OF_EACH]))
        mapped[category] = taxonomy.deepest(named, named.total() / 2)
    nodes = [taxonomy.locate(offer.category) or mapped.get(offer.category, ROOT) for offer in offers]
    return _with_enough_examples(taxonomy, nodes)


def _with_enough_examples(taxonomy: Taxonomy, nodes: Sequence[int]) -> Ints:
    counts, taught = (
        np.bincount(np.array(nodes, np.int64), minlength=len(taxonomy.paths)),
        np.arange(len(taxonomy.paths)),
    )
    for node in reversed(range(1, len(counts))):
        if counts[node] < FEWEST_EXAMPLES:
            counts[taxonomy.parents[node]] += counts[node]
    for node in range(1, len(counts)):
        if counts[node] < FEWEST_EXAMPLES:
            taught[node] = taught[taxonomy.parents[node]]
    return taught[np.array(nodes, np.int64)]
