"""What reviewers are asked, and what they have answered."""
