"""A dialect is a data file that says how one kind of feed names and arranges its offers."""
