"""Label and pair files: a table with a header, or JSON lines."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.formats.json_lines import json_rows
from offermatch.services.feeds.opening import UNDECODED, opened
from offermatch.services.feeds.rows import BadRow
from offermatch.services.feeds.tables import find_table, plain_name

PAIR_COLUMNS = ("left_shop", "left_offer_id", "right_shop", "right_offer_id")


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
    """Each row's line, and its cells under these names. Every row must be sound, and fill each of `columns`."""
    names = [plain_name(name) for name in (*columns, *optional)]
    needed = set(names[: len(columns)])
    with opened(path) as content:
        if content.head.lstrip().startswith("{"):
            rows = json_rows(content)
        elif table := find_table(content, needed.issubset):
            rows = table.rows
        else:
            cause = f"{path} has no header with the columns {', '.join(columns)}"
            raise OffermatchError(cause, "Add one as its first line.")
        for row in rows:
            if isinstance(row, BadRow):
                raise OffermatchError(f"{path}, line {row.line}: {row.detail}", "Mend that line.")
            cells = ["" if (value := row.cells.get(name)) is None else str(value) for name in names]
            if not all(cells[: len(columns)]):
                raise OffermatchError(f"{path}, line {row.line}: {columns[cells.index('')]} is empty", "Fill it in.")
            if UNDECODED.search("".join(cells)):
                raise OffermatchError(f"{path}, line {row.line}: it is not UTF-8", "Save it as CSV in UTF-8.")
            yield row.line, cells
