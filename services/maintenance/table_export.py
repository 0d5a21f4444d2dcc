"""`catalog export --format csv` and `parquet`: the SQL views as files."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from pyarrow import compute, csv, parquet
from sqlalchemy import Boolean, DateTime, Double, Integer, String

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.snapshot import snapshot_of
from offermatch.services.catalog.views import VIEWS, View, in_order
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.results import replacing

Format = Literal["csv", "parquet"]

_ROWS_AT_ONCE = 10_000
_TYPES = {
    String: pa.string(),
    Double: pa.float64(),
    Integer: pa.int64(),
    Boolean: pa.bool_(),
    DateTime: pa.timestamp("ms", "UTC"),
}
_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^[+-]?[0-9]+(\.[0-9]+)?$"


def export_tables(
    database: Database, folder: Path, kind: Format, progress: Callable[[str], None] = lambda _: None
) -> Counter[str]:
    """Returns the number of rows in each table. No file is replaced until all are written."""
    paths, counts = {name: folder / f"{name}.{kind}" for name in VIEWS}, Counter(dict.fromkeys(VIEWS, 0))
    for name, path in paths.items():
        if path.exists() and not _is_an_export(path, kind, VIEWS[name]):
            raise OffermatchError(
                f"{folder} holds a {path.name} that no export wrote, and it would be replaced", "Give another --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as files, snapshot_of(database) as connection:
        for name, view in VIEWS.items():
            file, schema = files.enter_context(replacing(paths[name])), _schema(view)
            with (csv.CSVWriter if kind == "csv" else parquet.ParquetWriter)(file, schema) as writer:
                for rows in connection.execute(in_order(name)).partitions(_ROWS_AT_ONCE):
                    cells = zip(zip(*rows, strict=True), schema.types, strict=True)
                    columns = [pa.array(values).cast(each, safe=False) for values, each in cells]
                    writer.write(pa.record_batch(list(map(_inert, columns)) if kind == "csv" else columns, schema))
                    counts[name] += len(rows)
                    progress(f"{counts[name]:,} {name}")
    return counts


def _schema(view: View) -> Any:
    return pa.schema(
        (name, next(arrow for sql, arrow in _TYPES.items() if isinstance(column.type, sql)))
        for name, column in view.selected_columns.items()
    )


def _is_an_export(path: Path, kind: Format, view: View) -> bool:
    """`offers.csv` and `products.csv` are likely names for a user's own files."""
    try:
        if kind == "parquet":
            names = parquet.read_schema(path).names
        else:
            with path.open(errors="replace") as file:
                names = [name.strip('"') for name in file.readline(10_000).strip().split(",")]
    except pa.ArrowException:
        return False
    return bool(names == view.selected_columns.keys())


def _inert(column: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a shop's text as a formula."""
    if column.type != pa.string():
        return column
    risky = compute.and_not(*(compute.match_substring_regex(column, each) for each in (_FORMULA, _NUMBER)))
    return compute.if_else(risky, compute.binary_join_element_wise("'", column, ""), column)
