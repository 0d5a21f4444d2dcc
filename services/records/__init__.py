"""A product's summary and its canonical record."""
