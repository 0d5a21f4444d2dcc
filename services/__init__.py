"""The matcher. It knows nothing of Kafka or Faust; `matcher.py` is the place to start reading."""
