"""Plain data, and the ports that the two set-ups implement."""
