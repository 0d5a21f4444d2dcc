"""Step 3: reading an offer as a buyer does, and telling how two readings differ."""
