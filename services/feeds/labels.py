"""Label and pair files: CSV with a header, plain or gzipped."""

import csv
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import orjson

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.files import Feed

PAIR_COLUMNS = ("left_shop", "left_offer_id", "right_shop", "right_offer_id")
_HEADER_WITHIN = 20


def read_labels(path: Path) -> dict[str, str]:
    """Offer key to label. Offers with one label are one product."""
    labels: dict[str, str] = {}
    for line, (shop, offer_id, label) in read_columns(path, ("shop", "offer_id", "label")):
        if labels.setdefault(offer_key(shop, offer_id), label) != label:
            raise OffermatchError(f"{path}, line {line}: {shop}/{offer_id} has a second label", "Keep one of the two.")
    return labels


def read_pairs(path: Path) -> list[tuple[str, str]]:
    return [(offer_key(*cells[:2]), offer_key(*cells[2:])) for _, cells in read_columns(path, PAIR_COLUMNS)]


def read_labelled_pairs(path: Path) -> list[tuple[str, str, bool]]:
    pairs = []
    for line, cells in read_columns(path, (*PAIR_COLUMNS, "match")):
        if cells[4].lower() not in ANSWERS:
            raise OffermatchError(f"{path}, line {line}: match is {cells[4]!r}", "Write 1 or 0.")
        pairs.append((offer_key(*cells[:2]), offer_key(*cells[2:4]), ANSWERS[cells[4].lower()]))
    return pairs


def require_offers(keys: Collection[str], offers: Collection[str], path: Path) -> None:
    if not keys:
        raise OffermatchError(f"{path} has no rows", "Give a file with at least one.")
    if missing := [key for key in keys if key not in offers]:
        cause = f"{path} names offers that --offers lacks: {len(missing):,}, first {missing[0]}"
        raise OffermatchError(cause, "Give the offers that it was made for.")


def among(pairs: Sequence[tuple[str, str]], offers: Collection[str], path: Path) -> list[tuple[int, int]]:
    """The pairs of this file as positions among these offer keys."""
    require_offers(dict.fromkeys(key for pair in pairs for key in pair), offers, path)
    position = {key: at for at, key in enumerate(offers)}
    return [(position[left], position[right]) for left, right in pairs]


def read_columns(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and its cells under these names, from CSV or JSON lines."""
    lines = Feed.at(path).lines()
    first = list(islice(lines, 1))
    lines = chain(first, lines)
    header = None if first and first[0][1].lstrip().startswith(b"{") else _header(path, lines, columns)
    for number, line in lines:
        try:
            row = dict(zip(header[1], _cells(line.decode(), header[0]), strict=False) if header else orjson.loads(line))
        except (ValueError, TypeError, csv.Error) as error:
            raise OffermatchError(f"{path}, line {number}: {error}", "Save it as CSV in UTF-8.") from None
        wanted = ["" if row.get(name) is None else str(row[name]) for name in (*columns, *optional)]
        if all(wanted[: len(columns)]):
            yield number, wanted
        elif any(row.values()):
            raise OffermatchError(f"{path}, line {number}: {columns[wanted.index('')]} is empty", "Fill it in.")


def _header(path: Path, lines: Iterator[tuple[int, bytes]], columns: Sequence[str]) -> tuple[str, list[str]]:
    """The first line that names every column, under the separator that makes it so."""
    for _, line in islice(lines, _HEADER_WITHIN):
        for delimiter in ",;\t|":
            cells = _cells(line[:10_000].decode(errors="replace"), delimiter)
            names = [cell.lower().replace(" ", "_") for cell in cells]
            if set(columns) <= set(names):
                return delimiter, names
    raise OffermatchError(f"{path} has no header with the columns {', '.join(columns)}", "Add one as its first line.")


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
