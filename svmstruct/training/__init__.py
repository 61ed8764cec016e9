"""What a learner is, and what it works with."""
