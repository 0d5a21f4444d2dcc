"""Step 5: the few offers that a new one could be the same as."""
