"""Step 6: how likely it is that two offers are one product."""
