"""A Schema Registry, and the formats that it serves. Only `framing` imports without the extra `registry`."""
