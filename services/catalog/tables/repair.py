"""What operators have set: blocked shops, and an upgrade in progress."""
