"""Making a model folder from offers, with labels or without."""
