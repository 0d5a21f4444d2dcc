"""Blocked shops, held letters, and an index that is built beside the live one."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, LargeBinary, Text, false

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for name in ("holding", "restored"):
        op.add_column("state", Column(name, Boolean, nullable=False, server_default=false()))
    for name in ("next_encoder", "builder", "next_index_id", "built_to", "reread_to"):
        op.add_column("state", Column(name, Text))
    op.add_column("offers", Column("arrived_at", Double))
    op.add_column("offers", Column("next_vector", LargeBinary))
    op.create_table("blocked_shops", Column("shop", Text, primary_key=True), Column("since", Double, nullable=False))
    op.create_table(
        "held_letters",
        Column("key", Text, primary_key=True),
        Column("shop", Text, nullable=False, index=True),
        Column("held_at", Double, nullable=False),
        Column("updated_at", Double),
        Column("message", LargeBinary, nullable=False),
    )
    op.create_table(
        "unbuilt_offers", Column("key", Text, primary_key=True), Column("revision", BigInteger, nullable=False)
    )
    op.create_table("unbuilt_entries", Column("entry", BigInteger, primary_key=True, autoincrement=False))
