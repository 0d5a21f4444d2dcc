"""Settings in, a wired matcher out."""
