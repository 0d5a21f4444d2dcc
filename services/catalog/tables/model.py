"""The model that a catalog is matched with."""

from sqlalchemy import BigInteger, Column, LargeBinary, Table, Text

from offermatch.services.catalog.tables.matching import metadata, state

state.append_column(Column("model", Text))  # its name, or "shipped"; null until a run has recorded one

# A copy of the model's folder, each file in parts, so that no row is large.
model_files = Table(
    "model_files",
    metadata,
    Column("name", Text, primary_key=True),
    Column("part", BigInteger, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)
