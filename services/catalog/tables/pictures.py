"""Offers that were decided without their picture."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from offermatch.services.catalog.tables.matching import metadata

# A row is written before its offer commits, and removed once the offer is found to have been seen.
awaited = Table(
    "awaited",
    metadata,
    Column("key", Text, primary_key=True),
    Column("due", Double, nullable=False),  # from then on, any worker may take it
    Column("attempts", BigInteger, nullable=False),
    Index("awaited_by_due", "due"),
)
