"""One shop's prices beside its rivals', from what the catalog stores."""
