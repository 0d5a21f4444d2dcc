"""Extractors that a catalog teaches by itself: dictionaries of its values, and a CRF for values not seen yet."""
