"""Work on a catalog as a whole."""
