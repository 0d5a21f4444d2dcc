"""How good a matcher's output is, against labels."""
