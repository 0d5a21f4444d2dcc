"""An offer as the tokens that the pair network aligns: words, known phrases, codes, and numbers with their units."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain

from offermatch.services.attributes.lexicon import JOINER, shipped_lexicon
from offermatch.services.attributes.scripts import fold, is_unspaced, latinised, words_of
from offermatch.services.attributes.text import without_markup
from offermatch.services.domain.offers import Offer

MOST_TOKENS, MOST_FIELD_TOKENS = 48, 8
READ_TITLE, READ_FIELD = 500, 40  # characters
FIELDS_FOLLOW = "|"
UNIT_FOLLOWS = ":"
NUMBER = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,9})?")
# What stands between numbers without a space: the x of 6x330 and of 75mlx2, and the R of 215/55R17.
_BETWEEN_NUMBERS = re.compile(
    r"(?<=[0-9])(x)(?=[0-9])(?!3d$)|^(x)(?=[0-9]{1,2}$)|(?<=[0-9][a-z][a-z])(x)(?=[0-9]{1,2}$)"
    r"|(?<=^[0-9]{2})(?=z?r[0-9]{2}$)"
)
_AMOUNT = re.compile(rf"({NUMBER.pattern})([^\W\d]+)")


def tokenize(offer: Offer) -> str:
    """The title's tokens, and then those that only the fields have, with spaces between."""
    tokens = _tokens(offer.title[:READ_TITLE])[:MOST_TOKENS]
    if fields := [each for each in (offer.condition, offer.mpn, offer.brand, *offer.attributes.values()) if each]:
        said = chain.from_iterable(_field_tokens(each[:READ_FIELD]) for each in fields[:MOST_FIELD_TOKENS])
        if more := [each for each in dict.fromkeys(said) if each not in tokens]:
            tokens += [FIELDS_FOLLOW, *more[:MOST_FIELD_TOKENS]]
    return " ".join(tokens)


def shown(token: str) -> str:
    return token.replace(JOINER, " ").replace(UNIT_FOLLOWS, " ")


def _tokens(text: str) -> list[str]:
    words = list(chain.from_iterable(map(_words, fold(without_markup(text)).split(" "))))
    lexicon, units, tokens, end = shipped_lexicon(), _units(), list[str](), 0
    for at, token in enumerate(words):
        if at < end:
            continue
        if (phrase := token) in lexicon.beginnings:
            for last in range(at + 1, len(words)):
                if (phrase := f"{phrase}{JOINER}{words[last]}") in lexicon.senses:
                    token, end = phrase, last + 1
                if phrase not in lexicon.beginnings:
                    break
        if token in units and tokens and NUMBER.fullmatch(tokens[-1]):
            tokens[-1] += UNIT_FOLLOWS + units[token]
        else:
            tokens.append(token)
    return tokens


_field_tokens = lru_cache(maxsize=1 << 14)(_tokens)


@cache
def _units() -> dict[str, str]:
    """By their spellings."""
    senses = shipped_lexicon().senses.items()
    listed = {token: each.meaning for token, said in senses for each in reversed(said) if each.group == "unit"}
    return listed | {'"': "inch", "%": "percent"}


@lru_cache(maxsize=1 << 16)
def _words(spaceless: str) -> tuple[str, ...]:
    """Of what stands between two spaces, most of which has come before."""
    return tuple(chain.from_iterable(map(_pieces, words_of(spaceless))))


def _pieces(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        return tuple(_segmented(word))
    if word in shipped_lexicon().senses:
        return (word,)
    pieces: list[str] = []
    for part in filter(None, _BETWEEN_NUMBERS.split(word.replace(",", "."))):
        amount = _AMOUNT.fullmatch(part)
        pieces += amount.groups() if amount and (amount[2] in _units() or amount[2] == "x") else [latinised(part)]
    return tuple(pieces)


def _segmented(run: str) -> Iterator[str]:
    """The longest known words, and what lies between them in short pieces."""
    lexicon, unknown, at = shipped_lexicon(), 0, 0
    while at < len(run):
        known, end = 0, at + 1
        while end <= len(run):
            known = end if run[at:end] in lexicon.senses else known
            if run[at:end] not in lexicon.beginnings:
                break
            end += 1
        if known:
            yield from _chunks(run[unknown:at])
            yield run[at:known]
        at, unknown = (known, known) if known else (at + 1, unknown)
    yield from _chunks(run[unknown:])


def _chunks(run: str) -> list[str]:
    size = 2 if run >= "\u3400" else 4  # a Chinese character says more than a kana or a Thai letter
    return [run[start : start + size] for start in range(0, len(run), size)]
