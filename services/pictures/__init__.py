"""An offer's picture: getting it, and turning it into a hash and a vector."""
