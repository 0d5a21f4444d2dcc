"""Pairs made up from unlabelled offers: a title reworded is the same product, and one with a value changed is not."""

import re
from collections.abc import Sequence
from random import Random

from msgspec.structs import replace

from offermatch.services.attributes.differences import Contrast
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.domain.offers import Extraction, Offer
from offermatch.services.training.datasets import Dataset, Example
from offermatch.services.training.swapping import Swapper

_DIGIT = re.compile(r"\d")


def made_up_dataset(
    offers: Sequence[Offer], extractions: Sequence[Extraction], count: int, extractor: Extractor, contrast: Contrast
) -> Dataset:
    random = Random(1)
    chosen = sorted(random.sample(range(len(offers)), min(count, len(offers))))
    sampled = [offers[at] for at in chosen]
    words = [word for offer in sampled for word in offer.title.split() if word.isalpha() and len(word) > 2] or ["new"]
    made: list[Offer] = []
    pairs: list[Example] = []

    def add(at: int, title: Sequence[str], same: bool) -> None:
        original = sampled[at]
        price = original.price and original.price * random.lognormvariate(0, 0.15)
        made.append(replace(original, title=" ".join(title), mpn=None, description=None, price=price))
        pairs.append((at, len(sampled) + len(made) - 1, same))

    swapped = Swapper([offer.title.split() for offer in sampled], extractor, contrast)
    for at, offer in enumerate(sampled):
        title = offer.title.split()
        add(at, _reworded(title, words, random), same=True)
        if changed := _with_another_number(title, random):
            add(at, _reworded(changed, words, random), same=False)
        if changed := swapped(title, random):
            add(at, _reworded(changed, words, random, keep=True), same=False)
        if len(title) > 2:
            add(at, _reworded(_with_other_words(title, words, random), words, random), same=False)
        stranger = random.randrange(len(sampled))
        if extractions[chosen[stranger]].text != extractions[chosen[at]].text:
            pairs.append((at, stranger, False))
    return Dataset(sampled + made, pairs=pairs, made_up=True)


def sharing_a_gtin(extractions: Sequence[Extraction]) -> list[Example]:
    holders: dict[str, int] = {}
    return [
        (at, holders[each.gtin], True)
        for at, each in enumerate(extractions)
        if each.gtin and holders.setdefault(each.gtin, at) != at
    ]


def _reworded(title: Sequence[str], words: Sequence[str], random: Random, keep: bool = False) -> list[str]:
    """Shops drop words, add words, reorder them and space codes in their own way."""
    style = random.random()
    kept = list(title)
    if style < 0.35 and not keep:
        kept = [word for at, word in enumerate(title) if at < 2 or _DIGIT.search(word) or random.random() < 0.7]
    elif style < 0.7:
        kept += random.choices(words, k=random.randint(1, 4))
    if random.random() < 0.3:
        cut = random.randrange(len(kept))
        kept = kept[cut:] + kept[:cut]
    if random.random() < 0.3:
        gap = random.choice(("", " "))
        kept = [word.replace("-", gap) if _DIGIT.search(word) else word for word in kept]
    if random.random() < 0.3:
        kept = [_respaced(word, random) for word in kept]
    return kept


def _respaced(word: str, random: Random) -> str:
    if len(word) < 5 or word.isalpha() or not word.isalnum():
        return word
    cuts = [at for at in range(2, len(word) - 1) if not word[at - 1 : at + 1].isdecimal()]
    return f"{word[: (cut := random.choice(cuts))]} {word[cut:]}" if cuts else word


def _with_another_number(title: Sequence[str], random: Random) -> list[str] | None:
    text = " ".join(title)
    if not (digits := list(_DIGIT.finditer(text))):
        return None
    digit = random.choice(digits)
    other = random.choice([each for each in "123456789" if each != digit[0]])
    return f"{text[: digit.start()]}{other}{text[digit.end() :]}".split()


def _with_other_words(title: Sequence[str], words: Sequence[str], random: Random) -> list[str]:
    """Another flavour, team or model name. The codes go, since a kept one would say it is the same."""
    changed = [word for word in title if not _DIGIT.search(word)] or list(title)
    length = random.randint(1, max(1, len(changed) // 2))
    start = random.randrange(len(changed) - length + 1)
    changed[start : start + length] = random.choices(words, k=length)
    return changed
