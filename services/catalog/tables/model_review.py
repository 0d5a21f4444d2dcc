"""A language model's answers. `domain/model_answers.py` describes the columns."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from offermatch.services.catalog.tables.matching import metadata

model_reviewers = Table(
    "model_reviewers",
    metadata,
    Column("model", Text, primary_key=True),
    Column("target", Double, nullable=False),
    Column("exam", Text, nullable=False),
    Column("failing", Boolean, nullable=False),
)

model_answers = Table(
    "model_answers",
    metadata,
    Column("question_id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("model", "outcome", "reason")),
    *(Column(name, BigInteger, nullable=False) for name in ("chosen", "input_tokens", "output_tokens")),
    Column("since", Double, nullable=False),
)

model_pairs = Table(
    "model_pairs",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("left_key", "right_key", "question_id")),
    *(Column(name, Text, nullable=False) for name in ("model", "state")),
    Column("gist", BigInteger, nullable=False),
    Column("place", Integer, nullable=False),
    Column("expected", Boolean),
    Column("draw", Double, nullable=False),
    Column("checked", Boolean, nullable=False),
    Index("model_pairs_by_state", "model", "state", "question_id"),
)
