"""From the first release's tables to the second's. Each feature has one step, and no step needs another."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, LargeBinary, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    _input_gaps()
    _price_history()
    _own_model()
    _index_timestamp()


def _index_timestamp() -> None:
    op.add_column("state", Column("indexed_at", BigInteger, nullable=False, server_default="0"))


def _input_gaps() -> None:
    for name, kind in (("epoch", BigInteger), ("checksum", BigInteger), ("read_at", Double)):
        op.add_column("positions", Column(name, kind))
    op.add_column("positions", Column("passed", BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "gaps",
        Column("noticed_at", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("cause", "topic")),
        *(Column(name, BigInteger, nullable=False) for name in ("partition_number", "first_offset", "end_offset")),
    )


def _price_history() -> None:
    op.add_column("state", Column("price_history_days", BigInteger, nullable=False, server_default="90"))
    op.create_table(
        "past_prices",
        Column("ended_at", Double, primary_key=True),
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
        Column("key", Text, nullable=False),
        Column("listed", Boolean, nullable=False),
        Column("price", Double),
        *(Column(name, Text) for name in ("currency", "availability", "title", "product_id")),
        sqlite_with_rowid=False,
    )
    op.create_index("past_prices_by_offer", "past_prices", ["key"])


def _own_model() -> None:
    op.add_column("state", Column("model", Text))
    op.create_table(
        "model_files",
        Column("name", Text, primary_key=True),
        Column("part", BigInteger, primary_key=True, autoincrement=False),
        Column("content", LargeBinary, nullable=False),
    )
