"""Step 4: text in, unit vectors out."""
