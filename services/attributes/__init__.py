"""Step 3: extracting an offer's fields, and telling how those of two offers differ."""
