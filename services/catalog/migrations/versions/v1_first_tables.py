"""The first tables."""

import uuid

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    counters = ("revision", "sequence", "last_entry", "watermark")
    state = op.create_table(
        "state",
        Column("catalog_id", Text, primary_key=True),
        Column("encoder", Text),
        Column("owner", Text),
        Column("index_id", Text, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in counters),
    )
    op.bulk_insert(state, [{"catalog_id": uuid.uuid4().hex, "index_id": "", **dict.fromkeys(counters, 0)}])
    op.create_table(
        "offers",
        Column("key", Text, primary_key=True),
        Column("updated_at", Double),
        *(Column(name, Text) for name in ("product_id", "placement", "price_status", "review_id")),
        Column("entry", BigInteger),
        *(Column(name, LargeBinary) for name in ("offer", "reading", "vector")),
        Index("offers_by_entry", "entry", unique=True),
        Index("offers_by_product", "product_id", "entry"),
    )
    op.create_table(
        "exact_keys",
        *(Column(name, BigInteger, primary_key=True) for name in ("hash", "entry")),
        sqlite_with_rowid=False,
    )
    op.create_table("retired", Column("entry", BigInteger, primary_key=True, autoincrement=False))
    op.create_table(
        "products",
        Column("product_id", Text, primary_key=True),
        *(Column(name, BigInteger, nullable=False) for name in ("born", "sequence")),
        Column("event_id", Text, nullable=False),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_table(
        "reviews",
        Column("review_id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("key", "other_product_id")),
        Column("probability", Double, nullable=False),
        Index("reviews_by_product", "other_product_id"),
    )
    op.create_table(
        "outbox",
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
        Column("topic", Text, nullable=False),
        Column("key", LargeBinary),
        Column("value", LargeBinary, nullable=False),
    )
    op.create_table(
        "positions",
        Column("source", Text, primary_key=True),
        *(Column(name, BigInteger, nullable=False) for name in ("next_offset", "revision")),
    )
