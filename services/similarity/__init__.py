"""Variants and substitutes of a product, and groups in a catalog."""
