"""A classifier for closed lists, learned from offers' fields: in this catalog, "midnight" means the colour black.

It is a decision list over single words. The vocabularies come first; it speaks only where they are silent.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from offermatch.services.domain.offers import Extraction

Cues = dict[str, dict[str, str]]  # by attribute: a word, and the value that it implies

CLOSED_LISTS = ("colour", "condition", "gender", "pack")
FEWEST_OFFERS = 8
LEAST_PURITY = 0.95
COMMONEST_VALUE = 0.7  # if nearly every offer has one value, every word would imply it
MOST_CUES = 2_000


def learn_cues(extractions: Sequence[Extraction]) -> Cues:
    return {attribute: cues for attribute in CLOSED_LISTS if (cues := _cues(extractions, attribute))}


def classify(words: Iterable[str], cues: dict[str, str]) -> str | None:
    values = {cues[word] for word in words if word in cues}
    return values.pop() if len(values) == 1 else None


def _cues(extractions: Sequence[Extraction], attribute: str) -> dict[str, str]:
    stating = [(each, values[0]) for each in extractions if len(values := each.attributes.get(attribute, ())) == 1]
    overall = Counter(value for _, value in stating)
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    unnamed = Counter[str]()  # offers whose value came from a field alone
    for extraction, value in stating:
        words = [word for word in extraction.words if word.isalpha()]
        for word in words:
            seen[word][value] += 1
        if value not in extraction.text:
            unnamed.update(words)
    cues = {}
    for word, count in unnamed.most_common(MOST_CUES):
        [(value, agreeing)] = seen[word].most_common(1)
        telling = overall[value] <= COMMONEST_VALUE * len(stating)
        if count >= FEWEST_OFFERS and agreeing >= LEAST_PURITY * seen[word].total() and telling:
            cues[word] = value
    return cues
