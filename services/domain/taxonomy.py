"""A category is a path through a taxonomy, written with this between its levels."""

LEVEL = " > "
