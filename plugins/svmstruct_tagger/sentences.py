"""Pickled sentences may name their classes by this path, so it stays importable."""

from svmstruct_words import Columns, Sentence, Source

__all__ = ["Columns", "Sentence", "Source"]
