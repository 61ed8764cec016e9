"""Sentences of words: their readers, and features from templates."""
