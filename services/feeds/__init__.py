"""From files and bytes to valid updates."""
