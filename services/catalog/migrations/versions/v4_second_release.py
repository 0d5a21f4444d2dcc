"""From the first release's tables to the second's. Each feature has one step, and no step needs another."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    _own_model()


def _own_model() -> None:
    op.add_column("state", Column("model", Text))
    op.create_table(
        "model_files",
        Column("name", Text, primary_key=True),
        Column("part", BigInteger, primary_key=True, autoincrement=False),
        Column("content", LargeBinary, nullable=False),
    )
