"""What words mean, in some thirty languages: values that exclude one another, synonyms, and harmless words.

The lists are in `word_lists/`. A line holds the spellings of one meaning, and a file's name says its kind.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from offermatch.services.attributes.scripts import fold, is_unspaced, words_of

WORD_LISTS = Path(__file__).with_name("word_lists")
KINDS = ("exclusive", "markers", "synonyms", "harmless")
JOINER = "_"  # between the words of a phrase


class Sense(NamedTuple):
    kind: str
    group: str
    meaning: str  # its first spelling


@dataclass(frozen=True)
class Lexicon:
    senses: dict[str, list[Sense]]  # by word or phrase
    beginnings: set[str]  # of phrases, and of words in scripts without spaces


@cache
def shipped_lexicon() -> Lexicon:
    lexicon = Lexicon({}, set())
    for path in sorted(WORD_LISTS.glob("*.txt")):
        kind, group = path.stem.partition("-")[0], ""
        for line in fold(path.read_text("utf-8")).splitlines():
            if line.startswith("["):
                group = line.strip("[] ")
            elif line and not line.startswith("#"):
                spellings = [[each] if each.isalpha() else words_of(each) for each in line.split("; ")]
                sense = Sense(kind, group, JOINER.join(spellings[0]))
                for words in filter(None, spellings):
                    _add(lexicon, words, sense)
    return lexicon


def _add(lexicon: Lexicon, words: list[str], sense: Sense) -> None:
    known = lexicon.senses.setdefault(JOINER.join(words), [])
    if sense not in known:
        known.append(sense)
    if len(words) > 1:
        lexicon.beginnings.update(JOINER.join(words[:count]) for count in range(1, len(words)))
    elif is_unspaced(words[0]):
        lexicon.beginnings.update(words[0][:count] for count in range(1, len(words[0])))
