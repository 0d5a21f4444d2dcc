"""The review queue."""

from alembic import op
from sqlalchemy import Column, LargeBinary, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("offers", Column("history", Text))
    op.add_column("offers", Column("reasons", LargeBinary))
