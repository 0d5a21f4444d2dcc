"""What the search page looks in. Only `serve` fills it; matching just notes which products it has revised."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from offermatch.services.catalog.tables.matching import metadata, products

# The last revision of the catalog that changed more than its prices. Below zero where a migration set it.
products.append_column(Column("revised", BigInteger, nullable=False, server_default="0"))
Index("products_by_revision", products.c.revised)

# The terms of a product's offers, with spaces between. The migration puts each database's full-text index on them,
# under a name that starts with `search_index`.
search_documents = Table(
    "search_documents",
    metadata,
    Column("ordinal", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("product_id", Text, nullable=False),
    Column("terms", Text, nullable=False),
    Index("search_documents_by_product", "product_id"),
)

# One row: the revision up to which the documents follow the products, and how many have been written.
search_progress = Table(
    "search_progress",
    metadata,
    Column("revised", BigInteger, nullable=False),
    Column("written", BigInteger, nullable=False),
)
