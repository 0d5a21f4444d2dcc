"""Comparing offers without a catalog."""
