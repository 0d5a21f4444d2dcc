"""One reader for each format. Each gives rows under the names of an offer's fields."""
