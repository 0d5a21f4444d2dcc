"""One reader for each kind of file. Each gives rows under the file's own names, which a dialect then reads."""
