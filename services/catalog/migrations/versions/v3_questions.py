"""The review queue."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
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
