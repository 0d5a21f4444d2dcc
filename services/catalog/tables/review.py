"""The review queue."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from offermatch.services.catalog.tables.matching import metadata

# A row for each pair of offers. Duplicates share their gist and, while they wait, their question's id.
questions = Table(
    "questions",
    metadata,
    Column("question_id", Text, primary_key=True),
    Column("left_key", Text, primary_key=True),
    Column("right_key", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("gist", BigInteger, nullable=False),
    Column("probability", Double, nullable=False),
    Column("usefulness", Double, nullable=False),
    Column("category", Text),
    Column("left_shop", Text, nullable=False),
    Column("right_shop", Text, nullable=False),
    Column("reasons", Text, nullable=False),
    Column("review_id", Text),
    Column("state", Text, nullable=False),
    Column("since", Double, nullable=False),
    Index("questions_by_use", "state", "usefulness"),
    Index("questions_by_kind", "kind", "state", "since"),
    Index("questions_by_gist", "gist"),
    Index("questions_by_review", "review_id"),
)

# What each reviewer has done with a question, a lease included.
opinions = Table(
    "opinions",
    metadata,
    Column("question_id", Text, primary_key=True),
    Column("reviewer", Text, primary_key=True),
    Column("stance", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("subject", Text, nullable=False),
    Index("opinions_by_reviewer", "reviewer", "since"),
    Index("opinions_by_stance", "stance"),
)

# One row. Updating it is the queue's lock, which no worker takes.
queue_lock = Table("queue_lock", metadata, Column("turns", BigInteger, nullable=False))
