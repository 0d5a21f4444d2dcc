"""The tables of the first release, with their columns in the order that it gave them."""

import uuid

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Text, false

revision = "3"
down_revision = None


def upgrade() -> None:
    _state()
    _offers_and_products()
    _streams()
    _review()
    _repair()
    _pictures()


def _state() -> None:
    counters = ("revision", "sequence", "last_entry", "watermark")
    state = op.create_table(
        "state",
        Column("catalog_id", Text, primary_key=True),
        Column("encoder", Text),
        Column("owner", Text),
        Column("index_id", Text, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in counters),
        *(Column(name, BigInteger, nullable=False, server_default="0") for name in ("links", "relistings")),
        Column("arrangement", Text),
        *(Column(name, Boolean, nullable=False, server_default=false()) for name in ("holding", "restored")),
        *(Column(name, Text) for name in ("regime", "next_encoder", "builder", "next_index_id")),
        *(Column(name, Text) for name in ("built_to", "reread_to")),
    )
    op.bulk_insert(state, [{"catalog_id": uuid.uuid4().hex, "index_id": "", **dict.fromkeys(counters, 0)}])


def _offers_and_products() -> None:
    op.create_table(
        "offers",
        Column("key", Text, primary_key=True),
        Column("updated_at", Double),
        *(Column(name, Text) for name in ("product_id", "placement", "price_status", "review_id")),
        Column("entry", BigInteger),
        *(Column(name, LargeBinary) for name in ("offer", "reading", "vector")),
        Column("history", Text),
        Column("reasons", LargeBinary),
        Column("arrived_at", Double),
        Column("next_vector", LargeBinary),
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


def _streams() -> None:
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
    op.create_table(
        "commits",
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("touched", LargeBinary, nullable=False),
    )


def _review() -> None:
    op.create_table(
        "reviews",
        Column("review_id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("key", "other_product_id")),
        Column("probability", Double, nullable=False),
        Index("reviews_by_product", "other_product_id"),
    )
    op.create_table(
        "verdicts",
        *(Column(name, Text, primary_key=True) for name in ("left_key", "right_key")),
        Column("same", Boolean, nullable=False),
        Column("reviewer", Text, nullable=False),
        *(Column(name, LargeBinary, nullable=False) for name in ("left_item", "right_item")),
        Index("verdicts_by_right", "right_key"),
    )
    op.create_table(
        "questions",
        *(Column(name, Text, primary_key=True) for name in ("question_id", "left_key", "right_key")),
        *(Column(name, Text, nullable=False) for name in ("kind", "left_shop", "right_shop", "reasons", "state")),
        *(Column(name, Double, nullable=False) for name in ("probability", "usefulness", "since")),
        *(Column(name, Text) for name in ("category", "review_id")),
        Column("gist", BigInteger, nullable=False),
        Column("prior", LargeBinary),
        Index("questions_by_use", "state", "usefulness"),
        Index("questions_by_kind", "kind", "state", "since"),
        Index("questions_by_gist", "gist"),
        Index("questions_by_review", "review_id"),
    )
    op.create_table(
        "opinions",
        *(Column(name, Text, primary_key=True) for name in ("question_id", "reviewer")),
        *(Column(name, Text, nullable=False) for name in ("stance", "subject")),
        Column("since", Double, nullable=False),
        Index("opinions_by_reviewer", "reviewer", "since"),
        Index("opinions_by_stance", "stance"),
    )
    op.create_table("queue_lock", Column("turns", BigInteger, nullable=False))
    op.execute("insert into queue_lock values (0)")


def _repair() -> None:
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


def _pictures() -> None:
    op.create_table(
        "awaited",
        Column("key", Text, primary_key=True),
        Column("due", Double, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Index("awaited_by_due", "due"),
    )
