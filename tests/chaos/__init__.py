"""A checker of the seven guarantees, and a seeded run of faults to check. See docs/guarantees.md."""
