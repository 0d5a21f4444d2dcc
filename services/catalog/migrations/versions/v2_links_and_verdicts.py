"""Verdicts, the log of commits, and the counts that say how often a shop lists a product twice."""

import msgspec
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Index, LargeBinary, Text, text

revision = "2"
down_revision = "1"


class _Summary(msgspec.Struct):
    offer_count: int = 0
    shops: dict[str, int] = {}


def upgrade() -> None:
    connection, counts = op.get_bind(), {"links": 0, "relistings": 0}
    for (packed,) in connection.execute(text("select summary from products").execution_options(yield_per=10_000)):
        product = msgspec.msgpack.decode(packed, type=_Summary)
        counts["links"] += max(product.offer_count - 1, 0)
        counts["relistings"] += product.offer_count - len(product.shops)
    for name in counts:
        op.add_column("state", Column(name, BigInteger, nullable=False, server_default="0"))
    connection.execute(text("update state set links = :links, relistings = :relistings"), counts)
    op.create_table(
        "verdicts",
        *(Column(name, Text, primary_key=True) for name in ("left_key", "right_key")),
        Column("same", Boolean, nullable=False),
        Column("reviewer", Text, nullable=False),
        *(Column(name, LargeBinary, nullable=False) for name in ("left_item", "right_item")),
        Index("verdicts_by_right", "right_key"),
    )
    op.create_table(
        "commits",
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("touched", LargeBinary, nullable=False),
    )
