"""Forms products from scored edges and constraints. It works on arrays, and knows nothing of a catalog."""
