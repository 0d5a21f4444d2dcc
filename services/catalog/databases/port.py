"""What the catalog needs of a database."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

from sqlalchemy import (
    BindParameter,
    Connection,
    Engine,
    Select,
    Table,
    TableValuedAlias,
    TextClause,
    bindparam,
)

from offermatch.services.domain.errors import OffermatchError

Query = Select[*tuple[Any, ...]]
Rows = Sequence[tuple[Any, ...]]
Values = Collection[str] | Collection[int]

GUEST = "guest"  # in place of a team: it takes no lock, and works beside whoever owns the catalog


class Term(NamedTuple):
    """It has no ASCII character but lower-case letters and digits, so no query syntax needs escaping."""

    text: str
    prefix: bool = False


class Cursor(Protocol):
    def fetchmany(self, size: int, /) -> Sequence[Any]: ...

    def fetchall(self) -> Sequence[Any]: ...


class Database(Protocol):
    engine: Engine
    reader: Engine  # for one statement that writes nothing
    fetches_whole: bool  # its driver takes in all the rows of a query at once
    name: str  # safe to show: it has no password
    team: str | None  # what the workers that share it have in common; None where one process owns it

    def own(self) -> None:
        """Until `close`. Raises OffermatchError if a process outside the team does."""

    def spare_memory(self) -> None:
        """From now on it maps no file into memory, which makes scattered reads slower."""
        return

    def require_primary(self) -> None:
        """From now on, a server that cannot be written counts as down."""

    def begin_schema_change(self, connection: Connection) -> None:
        """Makes a migration all or nothing."""

    def unsynced(self) -> AbstractContextManager[Connection]:
        """A transaction that does not wait for the disk. A power cut may undo it, until a later one has waited."""

    def cursor(self, query: Query, parameters: Mapping[str, object]) -> AbstractContextManager[Cursor]:
        """For a query that is built once and writes nothing. Its rows may be plain tuples."""
        return named_rows(self.reader, query, parameters)

    def values(self, values: Values) -> TableValuedAlias:
        """One parameter, as a table with the column `value`. There is at least one."""
        return self.table_of(bindparam(None, self.packed(values)), are_numbers(values))

    @staticmethod
    def table_of(parameter: BindParameter[Any], numbers: bool) -> TableValuedAlias:
        """The parameter is to hold `packed` values."""

    def packed(self, values: Values) -> object: ...

    def insert(self, connection: Connection, table: Table, columns: Sequence[str], rows: Rows, suffix: str) -> None: ...

    def full_text(self, terms: Sequence[Term], limit: int) -> TextClause:
        """The product id and ordinal of the search documents that have all the terms, by falling ordinal."""

    def close(self) -> None: ...


@contextmanager
def named_rows(engine: Engine, query: Query, parameters: Mapping[str, object]) -> Iterator[Cursor]:
    with engine.connect() as connection, connection.execute(query, parameters) as result:
        yield result


def are_numbers(values: Values) -> bool:
    return not isinstance(next(iter(values)), str)


class Taken(OffermatchError):
    """Another process owns the catalog."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"Another offermatch process is using the catalog {name}",
            "Use another catalog, or wait for that process to end. Only workers and `serve` can share one, "
            "on PostgreSQL and Milvus, with the same Kafka, topic prefix and pictures.",
        )
