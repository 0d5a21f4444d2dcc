"""What the trees, and the tuning after them, need to know of looks."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.candidates.density import densities_among, note_densities
from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Profile, embeddings_of
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.scoring.image_embeddings import embedding_log_odds, is_tuned
from offermatch.services.training.datasets import Dataset, Example
from offermatch.services.training.logistic import Floats


def with_lookalikes(dataset: Dataset, profiles: Sequence[Profile]) -> tuple[list[Example], Floats]:
    """The lesson's examples and the pairs that only looks would find, each with the log-odds that it has already.

    A look chose such a pair, so its worth is set aside. The others show the trees what text is worth alone.
    """
    examples = dataset.examples(profiles)
    if not (dataset.labels and any(is_tuned(each.extraction) for each in profiles)):
        return examples, np.zeros(len(examples))
    offsets, embeddings = dict.fromkeys(examples, 0.0), embeddings_of([each.extraction for each in profiles])
    note_densities(profiles, densities_among(embeddings))
    for at, row in enumerate(nearest_earlier(embeddings)[1].tolist()):
        for other in set(row) - {NO_ENTRY}:
            own, found, same = profiles[at], profiles[other], dataset.labels[at] == dataset.labels[other]
            if same or own.offer.shop != found.offer.shop:
                offsets.setdefault((at, other, same), embedding_log_odds(own.extraction, found.extraction))
    examples = sorted(offsets)
    return examples, np.array([offsets[each] for each in examples])
