"""The edit log, and the replies that a retry gets again."""

from sqlalchemy import Column, Double, Index, LargeBinary, Table, Text

from offermatch.services.catalog.tables.matching import metadata

# The id of a write with a key is made from that key, so the same write cannot commit twice.
edits = Table(
    "edits",
    metadata,
    Column("edit_id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("request", Text),
    Column("undone_by", Text),
    Column("entry", LargeBinary, nullable=False),
    Index("edits_by_reviewer", "reviewer", "at"),
    Index("edits_by_time", "at"),
)

# The product ids and offer keys in whose history an edit shows.
edit_subjects = Table(
    "edit_subjects",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("edit_id", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# Of writes that are not one edit.
replies = Table(
    "replies",
    metadata,
    Column("write_id", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("request", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
)
