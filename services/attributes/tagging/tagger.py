"""A fitted tagger: the path of a batch of titles, and its file."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from offermatch.services.attributes.tagging.arrays import Weights, floats
from offermatch.services.attributes.tagging.candidates import propose
from offermatch.services.attributes.tagging.dictionary import Dictionary
from offermatch.services.attributes.tagging.features import Vocabulary, token_features
from offermatch.services.attributes.tagging.ranker import choose
from offermatch.services.attributes.tagging.schema import Schema
from offermatch.services.attributes.tagging.shapes import Shapes
from offermatch.services.attributes.tagging.tokens import Tokens
from offermatch.services.domain.offers import Offer

FORMAT = 1
BATCH = 256


class Span(NamedTuple):
    """An attribute's name, as the training offers spell it, and the slice of the title that gives its value."""

    name: str
    text: str


@dataclass(frozen=True)
class Model:
    schema: Schema
    shapes: Shapes
    dictionary: Dictionary
    vocabulary: Vocabulary
    crf: Weights
    ranker: Weights


class Tagger:
    """Finds attribute values in titles. Threads may share one. With no model, it finds nothing."""

    def __init__(self, model: Model | None = None) -> None:
        self._model = model

    @property
    def names(self) -> Sequence[str]:
        """Of the attributes that it can find."""
        return self._model.schema.names if self._model else ()

    def tag(self, offers: Sequence[Offer]) -> list[list[Span]]:
        """For each offer at most one span a name, in the title's order. Spans of different names may overlap."""
        if self._model is None:
            return [[] for _ in offers]
        return [spans for at in range(0, len(offers), BATCH) for spans in _tag(self._model, offers[at : at + BATCH])]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"format": FORMAT}
        if model := self._model:
            for part in fields(model):
                value = getattr(model, part.name)
                members = value if isinstance(value, dict) else {f.name: getattr(value, f.name) for f in fields(value)}
                arrays |= {f"{part.name}.{key}": _narrow(np.asarray(member)) for key, member in members.items()}
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        """Raises OSError if the file cannot be read, and ValueError if it is not a tagger of this version."""
        parts: dict[str, dict[str, Any]] = {}
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if arrays["format"] != FORMAT:
                    raise ValueError("it was written by another version")
                for key in set(arrays.files) - {"format"}:
                    part, member = key.split(".")
                    parts.setdefault(part, {})[member] = _widen(arrays[key])
            if not parts:
                return cls()
            schema, shapes = Schema(**parts["schema"]), Shapes(**parts["shapes"])
            dictionary, vocabulary = Dictionary(**parts["dictionary"]), Vocabulary(**parts["vocabulary"])
            return cls(Model(schema, shapes, dictionary, vocabulary, parts["crf"], parts["ranker"]))
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is not a usable tagger: {error}") from error


def _tag(model: Model, offers: Sequence[Offer]) -> list[list[Span]]:
    titles = [offer.title for offer in offers]
    spans: list[list[Span]] = [[] for _ in titles]
    tokens = Tokens(titles)
    if not len(tokens.words):
        return spans
    categories = model.schema.categories(offer.category for offer in offers)
    matches = model.dictionary.match(tokens, categories)
    rows = model.vocabulary.rows(token_features(tokens, categories, matches))
    found = propose(model.crf, model.schema, model.shapes, tokens, categories, rows, matches)
    won = choose(model.ranker, found)
    starts = tokens.char_start[found.start[won]]
    ends = tokens.char_end[(found.start + found.length - 1)[won]] - found.ending[won]
    for title, name, start, end in np.column_stack([found.title[won], found.name[won], starts, ends]).tolist():
        if text := _tidy(titles[title][start:end]):
            spans[title].append(Span(model.schema.names[name], text))
    return spans


def _tidy(text: str) -> str:
    """Without the separators and unpaired brackets that the CRF sometimes takes in at the edges."""
    text = text.strip().lstrip(",;:|/)] ").rstrip(",:|/-([ ").removeprefix("- ")
    if "(" not in text:
        text = text.rstrip(")")
    elif ")" not in text:
        text = text.lstrip("(")
    return text.strip()


def _narrow(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return array.astype(np.float16) if array.dtype.kind == "f" else array


def _widen(array: np.ndarray[Any, Any]) -> Any:
    return array.tolist() if array.dtype.kind == "U" else floats(array) if array.dtype.kind == "f" else array
