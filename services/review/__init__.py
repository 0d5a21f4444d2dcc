"""The questions that wait for people, their answers, and the audit that finds more."""
