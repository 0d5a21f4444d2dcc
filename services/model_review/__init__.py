"""A language model answers the review queue, through a chat server or batch files."""
