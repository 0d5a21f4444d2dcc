"""Offers into a taxonomy, as deep as is sure."""
