"""Wires pictures into a loaded model and a matcher."""
