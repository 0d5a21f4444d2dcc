"""What the trees, and the tuning after them, need to know of looks."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.candidates.crowds import crowds_among, note_crowds
from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Profile, looks_of
from offermatch.services.domain.ports import NO_ENTRY
from offermatch.services.scoring.looks import is_tuned, look_log_odds
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.examples import Example, Lesson
from offermatch.services.training.logistic import Floats


def with_lookalikes(lesson: Lesson, profiles: Sequence[Profile]) -> tuple[list[Example], Floats]:
    """The lesson's examples and the pairs that only looks would find, each with the log-odds that it has already.

    A look chose such a pair, so its worth is set aside. The others show the trees what text is worth alone.
    """
    examples = lesson.examples(profiles)
    if not (lesson.labels and any(is_tuned(each.reading) for each in profiles)):
        return examples, np.zeros(len(examples))
    offsets, looks = dict.fromkeys(examples, 0.0), looks_of([each.reading for each in profiles])
    note_crowds(profiles, crowds_among(looks))
    for at, row in enumerate(nearest_earlier(looks)[1].tolist()):
        for other in set(row) - {NO_ENTRY}:
            own, found, same = profiles[at], profiles[other], lesson.labels[at] == lesson.labels[other]
            if same or own.offer.shop != found.offer.shop:
                offsets.setdefault((at, other, same), look_log_odds(own.reading, found.reading))
    examples = sorted(offsets)
    return examples, np.array([offsets[each] for each in examples])


def with_looks(scores: Floats, profiles: Sequence[Profile], left: Indices, right: Indices) -> Floats:
    """The trees' scores of these pairs, as the scorer adds to them."""
    pairs = zip(left.tolist(), right.tolist(), scores.tolist(), strict=True)
    return scores + [
        look_log_odds(profiles[own].reading, profiles[other].reading, (), text) for own, other, text in pairs
    ]
