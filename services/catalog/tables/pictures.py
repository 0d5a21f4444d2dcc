"""Pictures that have been fetched."""
