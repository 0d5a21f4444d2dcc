"""A Parquet file's rows, a few hundred at a time. A row's number stands for its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet, types

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.cells import cell_text
from offermatch.services.feeds.delimited import Record
from offermatch.services.feeds.opening import FREE_GROWTH, MOST_GROWTH

_ROWS = 256
_BUFFER = 256 * 1024  # for each column; with none, a row group's columns are read whole
_ROW_BYTES = 100  # what a row counts as when the file's growth is reckoned, since equal rows pack to nothing


def parquet_records(file: IO[bytes], path: Path) -> tuple[list[str], Iterator[Record]]:
    """The names of its columns, and its rows."""
    size = file.seek(0, 2)
    with _explained(path):
        source = parquet.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
        unpacked = sum(source.metadata.row_group(at).total_byte_size for at in range(source.num_row_groups))
        names = source.schema_arrow.names
    if max(unpacked, source.metadata.num_rows * _ROW_BYTES) > FREE_GROWTH + MOST_GROWTH * size:
        raise OffermatchError(f"{path} unpacks to more than {MOST_GROWTH} times its size", "Save it as CSV.")
    return names, _records(source, path)


def _records(source: Any, path: Path) -> Iterator[Record]:
    with _explained(path):
        batches = source.iter_batches(_ROWS, use_threads=False)
        rows = (cells for batch in batches for cells in zip(*map(arrow_cells, batch.columns), strict=True))
        for number, cells in enumerate(rows, 1):
            yield number, list(cells), None


def arrow_cells(column: Any) -> list[Any]:
    """Lists and structures stay as they are, for a dialect's paths."""
    if types.is_dictionary(column.type):  # Arrow cannot pick from string views, which Polars gives
        values = column.dictionary
        column = (values.cast(pa.large_string()) if types.is_string_view(values.type) else values).take(column.indices)
    if types.is_nested(column.type):
        return [each or "" for each in column.to_pylist(maps_as_pydicts="lossy")]
    if types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)  # in UTC
    elif types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # so that 19.99 does not become 19.9899997
    values = column.to_pylist()
    return [each.decode(errors="surrogateescape") if type(each) is bytes else cell_text(each) for each in values]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise OffermatchError(
            f"{path} cannot be read as Parquet: {error}", "Get a complete copy of the file, and run the command again."
        ) from None
