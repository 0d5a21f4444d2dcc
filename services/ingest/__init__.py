"""Which messages change anything."""
