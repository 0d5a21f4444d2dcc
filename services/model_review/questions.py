"""One offer and its few best products, as a model is asked about them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import orjson

from offermatch.services.domain.model_answers import AskedPair

MOST_CANDIDATES = 4


class Named(NamedTuple):
    """The two offers that stand for a question's offer and one of its candidates."""

    left_key: str
    right_key: str
    gist: int
    expected: bool | None = None


class Question(NamedTuple):
    question_id: str  # the same for the same model and text
    text: str
    pairs: list[AskedPair]  # one for each candidate, in order

    @classmethod
    def of(
        cls, model: str, offer: Mapping[str, object], candidates: Sequence[Mapping[str, object]], named: Sequence[Named]
    ) -> Self:
        numbered = [{"number": number, **each} for number, each in enumerate(candidates, 1)]
        text = orjson.dumps({"offer": offer, "candidates": numbered}).decode()
        # It ends in the number of candidates, so that a reply can be checked by its id alone.
        question_id = f"{digest(model, text).hex()}-{len(candidates)}"
        pairs = [
            AskedPair(
                *(model, left, right, gist, question_id, place),
                state="waiting" if expected is None else "exam",
                expected=expected,
                draw=int.from_bytes(digest(question_id, left, right)[:6]) / 2**48,
            )
            for place, (left, right, gist, expected) in enumerate(named)
        ]
        return cls(question_id, text, pairs)


def candidates_of(question_id: str) -> int:
    return int(question_id.rpartition("-")[2])


def digest(*texts: str) -> bytes:
    return hashlib.blake2b(orjson.dumps(texts), digest_size=12).digest()
