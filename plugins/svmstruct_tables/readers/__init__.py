"""Readers turn files into records. They know nothing of features."""
