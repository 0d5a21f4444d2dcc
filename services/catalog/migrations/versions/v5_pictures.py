"""Offers that wait for their picture."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, Text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "awaited",
        Column("key", Text, primary_key=True),
        Column("due", Double, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Index("awaited_by_due", "due"),
    )
