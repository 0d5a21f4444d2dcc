"""History and the review queue; blocked shops and upgrades; offers that wait for their picture."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Text, false

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("state", Column("arrangement", Text))
    _for_review()
    _for_repair()
    _for_pictures()


def _for_review() -> None:
    op.add_column("offers", Column("history", Text))
    op.add_column("offers", Column("reasons", LargeBinary))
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


def _for_repair() -> None:
    for name in ("holding", "restored"):
        op.add_column("state", Column(name, Boolean, nullable=False, server_default=false()))
    for name in ("regime", "next_encoder", "builder", "next_index_id", "built_to", "reread_to"):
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


def _for_pictures() -> None:
    op.create_table(
        "awaited",
        Column("key", Text, primary_key=True),
        Column("due", Double, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Index("awaited_by_due", "due"),
    )
