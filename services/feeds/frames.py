"""A pandas or Polars frame, or an Arrow table, as a feed. It is read as the same table in a Parquet file would be."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.cells import cell_text
from offermatch.services.feeds.delimited import Record
from offermatch.services.feeds.feed import Feed
from offermatch.services.feeds.opening import Content

_ROWS = 1_024


def is_frame(value: object) -> bool:
    return _is_pandas(value) or hasattr(type(value), "__arrow_c_stream__")


def _is_pandas(value: object) -> bool:
    """Whoever has such a frame has imported pandas, so this module never needs to."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def plain_value(value: Any) -> Any:
    """Python's own value for one of numpy's or pandas's. Each way of writing a missing one gives None."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.floating):
        return float(str(value))  # so that a float32's 19.99 does not become 19.9899997
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if pandas and isinstance(value, pandas.Timestamp):
        return value.to_pydatetime(warn=False)
    return value


@dataclass(frozen=True)
class FrameFeed(Feed):
    """A row's line is its place in the frame, from 1."""

    frame: Any = None

    def open(self) -> AbstractContextManager[Content]:
        names, parts = _pandas_parts(self.frame) if _is_pandas(self.frame) else _arrow_parts(self.frame)
        # Deletions need no title, but a table is known by that column.
        absent = ["title"] if "deleted" in names else []
        rows = ([*cells, *[""] * len(absent)] for columns in parts for cells in zip(*columns, strict=True))
        records: Iterator[Record] = ((line, cells, None) for line, cells in enumerate(rows, 1))
        return nullcontext(Content(self.path, "", io.StringIO(), frame=([*names, *absent], records)))


def _arrow_parts(frame: Any) -> tuple[list[str], Iterator[list[list[Any]]]]:
    import pyarrow as pa

    from offermatch.services.feeds.parquet import arrow_cells

    try:
        reader = pa.RecordBatchReader.from_stream(frame)
    except pa.ArrowException as error:
        raise OffermatchError(f"The frame cannot be read as a table: {error}", "Give one with named columns.") from None
    parts = (batch.slice(start, _ROWS) for batch in reader for start in range(0, len(batch), _ROWS))
    return reader.schema.names, (list(map(arrow_cells, part.columns)) for part in parts)


def _pandas_parts(frame: Any) -> tuple[list[str], Iterator[list[list[Any]]]]:
    """Not through Arrow, which refuses a column that mixes numbers and text."""
    parts = (frame.iloc[start : start + _ROWS] for start in range(0, len(frame), _ROWS))
    return list(map(str, frame.columns)), ([_pandas_cells(each) for _, each in part.items()] for part in parts)


def _pandas_cells(column: Any) -> list[Any]:
    if hasattr(column.dtype, "pyarrow_dtype"):
        from offermatch.services.feeds.parquet import arrow_cells

        return arrow_cells(column.array.__arrow_array__().combine_chunks())
    return list(map(_cell, column.array))


def _cell(value: Any) -> Any:
    if type(value) is not str:
        value = plain_value(value)
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return (value or "") if isinstance(value, dict | list) else cell_text(value)


def with_columns(frame: Any, columns: Mapping[str, tuple[str, Sequence[object]]]) -> Any:
    """A new frame of the same kind. Each column is the name of an Arrow type, and its values."""
    import pyarrow as pa

    added = pa.table({name: pa.array(values, kind) for name, (kind, values) in columns.items()})
    if _is_pandas(frame):
        return frame.assign(**{name: column.array for name, column in added.to_pandas().items()})
    if not isinstance(frame, pa.Table):
        return frame.hstack(type(frame)(added))
    return pa.table([*frame.columns, *added.columns], [*frame.column_names, *columns])


def rereadable(frame: Any) -> tuple[Any, list[str]]:
    """The frame and the names of its columns. Any other Arrow source becomes a table, as it may be a stream."""
    import pyarrow as pa

    if _is_pandas(frame) or ("polars" in sys.modules and isinstance(frame, sys.modules["polars"].DataFrame)):
        return frame, list(map(str, frame.columns))
    table = pa.table(frame)
    return table, table.column_names
