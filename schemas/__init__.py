"""The messages that offermatch reads and writes. The files in `json/` are generated from these types."""
