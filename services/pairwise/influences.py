"""Which words and attributes moved a pair's score: each is taken out in turn, and the pair is scored again."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from offermatch.services.attributes.text import normal_words
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.statistics import Statistics

MOST_WORDS = 80
SHOWN = 8
LEAST = 0.1  # log-odds

Holder = Literal["first", "second", "both"]


class Influence(Struct):
    kind: Literal["word", "attribute"]
    text: str
    held_by: Holder
    log_odds: float = 0.0  # the score with it, less the score without


def influences(loaded: LoadedModel, first: Profile, second: Profile, statistics: Statistics) -> list[Influence]:
    """The strongest first."""
    both = (first, second)
    words = [{_plain(word): word for word in each.offer.title.split()[:MOST_WORDS] if _plain(word)} for each in both]
    names = [dict.fromkeys(fact.partition("=")[0] for fact in each.extraction.facts) for each in both]
    spellings, attributes = words[1] | words[0], names[0] | names[1]
    tried = [
        Influence("word", word, _holder(plain in words[0], plain in words[1])) for plain, word in spellings.items()
    ]
    tried += [Influence("attribute", name, _holder(name in names[0], name in names[1])) for name in attributes]
    sides = [
        [
            each,
            *loaded.profiles([_without_word(each.offer, plain) for plain in spellings]),
            *(_without_attribute(each, name) for name in attributes),
        ]
        for each in both
    ]
    whole, *lessened = loaded.scorer.score(list(zip(sides[0], sides[1], strict=True)), statistics)
    for influence, candidate in zip(tried, lessened, strict=True):
        influence.log_odds = round(whole.log_odds - candidate.log_odds, 2)
    return sorted((each for each in tried if abs(each.log_odds) >= LEAST), key=lambda each: -abs(each.log_odds))[:SHOWN]


def _plain(word: str) -> str:
    return "".join(normal_words(word))


def _holder(first: bool, second: bool) -> Holder:
    return "both" if first and second else "first" if first else "second"


def _without_word(offer: Offer, plain: str) -> Offer:
    return replace(offer, title=" ".join(word for word in offer.title.split() if _plain(word) != plain) or offer.title)


def _without_attribute(profile: Profile, name: str) -> Profile:
    facts = tuple(fact for fact in profile.extraction.facts if fact.partition("=")[0] != name)
    return replace(profile, extraction=replace(profile.extraction, facts=facts))
