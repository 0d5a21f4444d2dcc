"""Drivers that take messages through the matcher: from files, or from a caller who waits."""
