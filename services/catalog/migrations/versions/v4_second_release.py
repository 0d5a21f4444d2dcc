"""From the first release's tables to the second's. Each feature has one step, and no step needs another."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    _own_model()
    _index_timestamp()


def _index_timestamp() -> None:
    op.add_column("state", Column("indexed_at", BigInteger, nullable=False, server_default="0"))


def _own_model() -> None:
    op.add_column("state", Column("model", Text))
    op.create_table(
        "model_files",
        Column("name", Text, primary_key=True),
        Column("part", BigInteger, primary_key=True, autoincrement=False),
        Column("content", LargeBinary, nullable=False),
    )
