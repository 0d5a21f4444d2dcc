"""What the path of a batch reads and writes."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, false

metadata = MetaData()

# One row. Updating it is the catalog lock.
state = Table(
    "state",
    metadata,
    Column("catalog_id", Text, primary_key=True),
    Column("encoder", Text),  # the fingerprint of the encoder that made the vectors
    Column("owner", Text),  # of the process that opened it last; its lock is lost when a server restarts
    Column("revision", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("last_entry", BigInteger, nullable=False),
    Column("index_id", Text, nullable=False),
    Column("watermark", BigInteger, nullable=False),
    Column("indexed_at", BigInteger, nullable=False, server_default="0"),
    Column("posted", BigInteger, nullable=False, server_default="0"),  # the last entry in the postings
    Column("closed", Boolean, nullable=False, server_default=false()),  # see closing.py
    Column("arrangement", Text),  # a stamp of the last commit that changed more than prices
)

# A deleted offer keeps only its key and time, so that a late version is known to be stale.
offers = Table(
    "offers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("updated_at", Double),
    Column("product_id", Text),
    Column("placement", Text),
    Column("price_status", Text),
    Column("review_id", Text),
    Column("entry", BigInteger),
    Column("offer", LargeBinary),
    Column("reading", LargeBinary),
    Column("vector", LargeBinary),
    Column("history", Text),  # see history.py
    Column("reasons", LargeBinary),
    Index("offers_by_entry", "entry", unique=True),
    Index("offers_by_product", "product_id", "entry"),
)

exact_keys = Table(
    "exact_keys",
    metadata,
    Column("hash", BigInteger, primary_key=True),
    Column("entry", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

# For each hashed word, the entries that hold it; none if it is common. Some may have retired since.
postings = Table(
    "postings",
    metadata,
    Column("word", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("entries", LargeBinary, nullable=False),
)

# Entries that the index has yet to forget.
retired = Table("retired", metadata, Column("entry", BigInteger, primary_key=True, autoincrement=False))

products = Table(
    "products",
    metadata,
    Column("product_id", Text, primary_key=True),
    Column("born", BigInteger, nullable=False),  # the sequence of its first event
    Column("sequence", BigInteger, nullable=False),  # and of its latest
    Column("event_id", Text, nullable=False),
    Column("summary", LargeBinary, nullable=False),
)

reviews = Table(
    "reviews",
    metadata,
    Column("review_id", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("other_product_id", Text, nullable=False),
    Column("probability", Double, nullable=False),
    Index("reviews_by_product", "other_product_id"),
)

# The lower key is on the left. Each item is what its offer read as, to tell when it has become another.
verdicts = Table(
    "verdicts",
    metadata,
    Column("left_key", Text, primary_key=True),
    Column("right_key", Text, primary_key=True),
    Column("same", Boolean, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("left_item", LargeBinary, nullable=False),
    Column("right_item", LargeBinary, nullable=False),
    Column("leaver", Text),
    Column("stamp", BigInteger, nullable=False, server_default="0"),
    Column("edit_id", Text),
    Index("verdicts_by_right", "right_key"),
)

# What the latest commits touched, kept only where workers share the catalog.
commits = Table(
    "commits",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("touched", LargeBinary, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("topic", Text, nullable=False),
    Column("key", LargeBinary),
    Column("value", LargeBinary, nullable=False),
)

positions = Table(
    "positions",
    metadata,
    Column("source", Text, primary_key=True),
    Column("next_offset", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("epoch", BigInteger),
    Column("checksum", BigInteger),
    Column("read_at", Double),
    Column("passed", BigInteger, nullable=False, server_default="0"),
)

gaps = Table(
    "gaps",
    metadata,
    Column("noticed_at", Double, nullable=False),
    Column("cause", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("partition_number", BigInteger, nullable=False),
    Column("first_offset", BigInteger, nullable=False),
    Column("end_offset", BigInteger, nullable=False),
)
