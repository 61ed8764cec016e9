"""Sentences to matrices with a row per token."""
