"""What a worker tells of itself: how its metrics are gathered, its probes, and their endpoint."""
