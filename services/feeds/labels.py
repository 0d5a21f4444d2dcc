"""Label, assignment and pair files: a table with a header, or JSON lines."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.formats.json_lines import json_rows
from offermatch.services.feeds.opening import UNDECODED, opened
from offermatch.services.feeds.rows import BadRow
from offermatch.services.feeds.tables import find_table, plain_name

PAIR_COLUMNS = ("left_shop", "left_offer_id", "right_shop", "right_offer_id")
_OFFER, _PLACE = ("shop", "offer_id"), ("outcome", "placement")
# How databases, frames and clustering libraries write "none". Taken as an id, it would make one product of them all.
_NO_PRODUCT = {"", "null", "none", "nan", "na", "n/a", "<na>", "\\n", "-1", "-1.0"}


class Assignment(NamedTuple):
    product_id: str | None  # None where the matcher left the offer unassigned
    waiting: bool  # its review is open
    imported: bool


def read_assignments(path: Path) -> dict[str, Assignment]:
    """By offer key."""
    found: dict[str, Assignment] = {}
    for line, cells in _named_cells(path, _OFFER, _PLACE, one_of=("product_id",)):
        key, assignment = offer_key(cells["shop"], cells["offer_id"]), _assignment(cells)
        if found.setdefault(key, assignment).product_id != assignment.product_id:
            raise OffermatchError(f"{path}, line {line}: {key} has a second product", "Delete one of its two lines.")
    return found


def _assignment(cells: Mapping[str, str]) -> Assignment:
    product_id, places = cells.get("product_id", ""), {cells.get(name, "").lower() for name in _PLACE}
    return Assignment(
        None if product_id.lower() in _NO_PRODUCT else product_id, "review" in places, "confirmed" in places
    )


def read_labels(path: Path) -> dict[str, str]:
    """Offer key to label. Offers with one label are one product. Assignments serve too, less the undecided ones."""
    labels: dict[str, str] = {}
    for line, cells in _named_cells(path, _OFFER, _PLACE, one_of=("label", "product_id")):
        key, label = offer_key(cells["shop"], cells["offer_id"]), cells.get("label")
        if label is None and "product_id" in cells:
            label, waiting, _ = _assignment(cells)
            if waiting or not label:
                continue
        if not label:
            raise OffermatchError(f"{path}, line {line}: label is empty", "Fill it in.")
        if labels.setdefault(key, label) != label:
            raise OffermatchError(f"{path}, line {line}: {key} has a second label", "Delete one of its two lines.")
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
        raise OffermatchError(f"{path} has no rows", "Give a file with at least one row below its header.")
    if missing := [key for key in keys if key not in offers]:
        cause = f"{path} names offers that --offers lacks: {len(missing):,}, first {missing[0]}"
        raise OffermatchError(cause, "Give --offers the file that it was made for.")


def among(pairs: Sequence[tuple[str, str]], offers: Collection[str], path: Path) -> list[tuple[int, int]]:
    """The pairs of this file as positions among these offer keys."""
    require_offers(dict.fromkeys(key for pair in pairs for key in pair), offers, path)
    position = {key: at for at, key in enumerate(offers)}
    return [(position[left], position[right]) for left, right in pairs]


def read_columns(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tuple[int, list[str]]]:
    """Each row's line, and its cells under these names. Every row must be sound, and fill each of `columns`."""
    for line, cells in _named_cells(path, columns, optional):
        yield line, [cells.get(name, "") for name in (*columns, *optional)]


def _named_cells(
    path: Path, columns: Sequence[str], optional: Sequence[str], one_of: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """A table must also have `one_of` those columns, whose cells may be empty. A name that it lacks is left out."""
    plain = {name: plain_name(name) for name in (*columns, *optional, *one_of)}

    def fits(header: Collection[str]) -> bool:
        present = {name for name in plain if plain[name] in header}
        return present.issuperset(columns) and not (one_of and present.isdisjoint(one_of))

    with opened(path) as content:
        if content.head.lstrip().startswith("{"):
            rows, header = json_rows(content), dict[str, str]()
        elif table := find_table(content, fits):
            rows, header = table.rows, table.header
        else:
            wanted = ", ".join(filter(None, (*columns, " or ".join(one_of))))
            raise OffermatchError(f"{path} has no header with the columns {wanted}", "Add one as its first line.")
        for row in rows:
            if isinstance(row, BadRow):
                raise OffermatchError(
                    f"{path}, line {row.line}: {row.detail}", "Fix that line, and run the command again."
                )
            cells = {
                name: "" if (value := row.cells.get(key)) is None else str(value)
                for name, key in plain.items()
                if key in header or key in row.cells
            }
            if empty := [name for name in columns if not cells.get(name)]:
                raise OffermatchError(f"{path}, line {row.line}: {empty[0]} is empty", "Fill it in.")
            if UNDECODED.search("".join(cells.values())):
                raise OffermatchError(f"{path}, line {row.line}: it is not UTF-8", "Save it as CSV in UTF-8.")
            yield row.line, cells
