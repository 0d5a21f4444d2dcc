"""Prices and offers over time."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Table, Text

from offermatch.services.catalog.tables.matching import metadata, state

state.append_column(Column("price_history_days", BigInteger, nullable=False, server_default="90"))
state.append_column(Column("history_from", Double, nullable=False, server_default="0"))  # both tables are whole since

# How an offer stood until it changed. The present is in `offers`, so an old row can go with nothing in its place.
past_prices = Table(
    "past_prices",
    metadata,
    Column("ended_at", Double, primary_key=True),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),  # of the decision that ended it
    Column("key", Text, nullable=False),
    Column("listed", Boolean, nullable=False),  # false for the time before the offer arrived
    Column("price", Double),
    Column("currency", Text),
    Column("availability", Text),
    Column("title", Text),  # with the product, only where the offer was removed or became another item
    Column("product_id", Text),
    Index("past_prices_by_offer", "key"),
    sqlite_with_rowid=False,
)

# For each shop that `match --reference` has named: the period of the changes in its latest comparison.
comparisons = Table(
    "comparisons",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("since", Double, nullable=False),
    Column("made_at", Double, nullable=False),
)

# The whole offer, until it was removed or changed in more than its price and availability.
past_offers = Table(
    "past_offers",
    metadata,
    Column("ended_at", Double, primary_key=True),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("offer", LargeBinary, nullable=False),
    Index("past_offers_by_offer", "key"),
)
