"""Reads what a matcher wrote: a `match` folder, another matcher's assignments, or answers about pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from offermatch.schemas.events import CandidateProduct, Reason
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.feeds.files import Feed
from offermatch.services.feeds.labels import read_assignments

Line = TypeVar("Line")


class Logged(Struct, gc=False):
    """The fields of a decision that evaluation reads."""

    sequence: int
    shop: str
    offer_id: str
    outcome: str
    product_id: str | None
    title: str
    previous_product_id: str | None = None
    candidates: list[CandidateProduct] | None = None
    reasons: list[Reason] = []


class PairAnswer(Struct, gc=False):
    match: bool
    outcome: str | None = None
    probability: float | None = None
    reasons: list[Reason] = []


class _Placed(Struct, gc=False):
    shop: str
    offer_id: str
    product_id: str | None
    reasons: list[Reason] = []


class _Redirect(Struct):
    product_id: str
    merged_into: str | None = None


@dataclass
class Output:
    path: Path
    products: dict[str, str | None] = field(default_factory=dict)  # by offer key; None if it is unassigned
    waiting: set[str] = field(default_factory=set)  # the offers whose review is open
    merged_into: dict[str, str] = field(default_factory=dict)
    log: Path | None = None
    imported: set[str] = field(default_factory=set)  # the offers that are where an import put them

    def decisions(self) -> Iterator[Logged]:
        """In order, and once each: the log of release 0.1.0 may repeat some."""
        latest = -1
        for decision in _json_lines(self.log, Logged) if self.log else ():
            if decision.sequence > latest:
                latest = decision.sequence
                yield decision

    def successors(self, product_id: str) -> list[str]:
        """The product, then each one that it was merged into."""
        chain = [product_id]
        while (following := self.merged_into.get(chain[-1])) and following not in chain:
            chain.append(following)
        return chain


def read_output(path: Path) -> Output:
    output = Output(path)
    beside = path.with_name("decisions.jsonl") if path.name == "assignments.jsonl" else None
    if path.is_dir():
        log, records, path = path / "decisions.jsonl", path / "products.jsonl", path / "assignments.jsonl"
        output.log = log if log.exists() else None
        redirects = _json_lines(records, _Redirect) if records.exists() else ()
        output.merged_into = {each.product_id: each.merged_into for each in redirects if each.merged_into}
    assignments = read_assignments(path)
    output.products = {key: each.product_id for key, each in assignments.items()}
    output.waiting = {key for key, each in assignments.items() if each.waiting}
    output.imported = {key for key, each in assignments.items() if each.imported}
    if imports := output.log or (beside if beside and beside.exists() else None):
        output.imported |= {
            key for key, product_id in _imports(imports).items() if output.products.get(key) == product_id
        }
    return output


def _imports(log: Path) -> dict[str, str | None]:
    """The product into which an import put each offer, unless the offer has left it since."""
    places: dict[str, str | None] = {}
    for decision in _json_lines(log, _Placed):
        key = offer_key(decision.shop, decision.offer_id)
        if any(reason.code == "imported" for reason in decision.reasons):
            places[key] = decision.product_id
        elif places.get(key) != decision.product_id:
            places.pop(key, None)
    return places


def read_answers(path: Path, expected: int) -> list[PairAnswer]:
    answers = list(_json_lines(path, PairAnswer))
    if len(answers) != expected:
        cause = f"{path} has {len(answers):,} answers for {expected:,} pairs"
        raise OffermatchError(cause, "Give one line for each pair, in order.")
    return answers


def _json_lines(path: Path, kind: type[Line]) -> Iterator[Line]:
    decoder = msgspec.json.Decoder(kind, strict=False)
    for number, line in Feed.at(path).lines():
        try:
            yield decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise OffermatchError(f"{path}, line {number}: {error}", "Give JSON lines as offermatch writes.") from None
