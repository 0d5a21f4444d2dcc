"""SQL functions that the two databases spell differently."""

from typing import Any

from sqlalchemy import DateTime, Integer, Text, case, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_EARLIEST = -(10**10)  # in 1653


class SlashAt(FunctionElement[int]):
    """The place of a text's first slash, from 1."""

    type, inherit_cache = Integer(), True


class Moment(FunctionElement[Any]):
    """Unix seconds as a time. SQLite has no such type, and gives ISO 8601 in UTC."""

    type, inherit_cache = DateTime(timezone=True).with_variant(Text(), "sqlite"), True


@compiles(SlashAt)
def _slash_at(element: SlashAt, compiler: SQLCompiler, **options: Any) -> str:
    find = func.instr if compiler.dialect.name == "sqlite" else func.strpos
    return compiler.process(find(*element.clauses, "/"), **options)


@compiles(Moment)
def _moment(element: Moment, compiler: SQLCompiler, **options: Any) -> str:
    [seconds] = element.clauses
    # A shop may send any time in the past, and one that is out of range would fail the whole query.
    seconds = case((seconds >= _EARLIEST, seconds))
    if compiler.dialect.name == "sqlite":
        return compiler.process(func.strftime("%Y-%m-%dT%H:%M:%fZ", seconds, "unixepoch"), **options)
    return compiler.process(func.to_timestamp(seconds), **options)
