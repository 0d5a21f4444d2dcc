"""Steps 2 and 7 without I/O: updates and ranked candidates in, a change set out."""
