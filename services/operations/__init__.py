"""What operators run beside the matcher."""
