"""The edges that products are formed from, and the counts that pairs are scored with."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from offermatch.services.catalog.tables.matching import metadata

vertices = Table(
    "vertices",
    metadata,
    Column("node", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("shop_penalty", Double, nullable=False),
    Column("edges", LargeBinary, nullable=False),
    Column("anchor", Text),
    Column("hold", Integer, nullable=False),
    Index("vertices_by_key", "key", unique=True),
)

# What each commit added to the word counts. Now and then all rows are summed into one that is `whole`.
word_counts = Table(
    "word_counts",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("whole", Boolean, nullable=False),
    Column("increments", LargeBinary, nullable=False),
)

shop_counts = Table(
    "shop_counts",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("offers", BigInteger, nullable=False),
    Column("relistings", BigInteger, nullable=False),
)
