"""Whether a price fits a product."""
