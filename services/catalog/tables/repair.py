"""What operators have set in motion: blocked shops, dead letters that can be replayed, and an upgrade."""

from sqlalchemy import BigInteger, Boolean, Column, Double, LargeBinary, Table, Text, false

from offermatch.services.catalog.tables.matching import metadata, offers, state

for _column in (
    Column("holding", Boolean, nullable=False, server_default=false()),  # a shop is blocked, or a letter is held
    Column("restored", Boolean, nullable=False, server_default=false()),  # from a backup, and not republished yet
    Column("regime", Text),  # the workers' policy, and the names of the settings that they have their own of
    Column("next_encoder", Text),  # the one that is being built for
    Column("builder", Text),  # the run of `reindex` that began last
    Column("next_index_id", Text),
    Column("built_to", Text),  # the last offer key that has its next vector
    Column("reread_to", Text),  # the last product id that was read again; null when none is due
):
    state.append_column(_column)

offers.append_column(Column("arrived_at", Double))
offers.append_column(Column("next_vector", LargeBinary))

blocked_shops = Table(
    "blocked_shops", metadata, Column("shop", Text, primary_key=True), Column("since", Double, nullable=False)
)

# Each offer's latest dead letter, until a later version of the offer arrives.
held_letters = Table(
    "held_letters",
    metadata,
    Column("key", Text, primary_key=True),
    Column("shop", Text, nullable=False, index=True),
    Column("held_at", Double, nullable=False),
    Column("updated_at", Double),
    Column("message", LargeBinary, nullable=False),
)

# What workers have changed behind a build: offers whose next vector is due, and entries that its index must forget.
unbuilt_offers = Table(
    "unbuilt_offers", metadata, Column("key", Text, primary_key=True), Column("revision", BigInteger, nullable=False)
)
unbuilt_entries = Table("unbuilt_entries", metadata, Column("entry", BigInteger, primary_key=True, autoincrement=False))

# Where the catalog stood when each of PostgreSQL's timelines began; see failovers.py.
failovers = Table(
    "failovers",
    metadata,
    Column("timeline", BigInteger, primary_key=True, autoincrement=False),
    Column("noticed_at", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("skipped", BigInteger, nullable=False),  # sequences after that one
    Column("checked", Boolean, nullable=False),  # against what consumers were sent
    Column("lost", Boolean, nullable=False),
)
