"""Directed spanning trees, such as dependency parses, from plain arrays of scores, for use in other plugins."""

from svmstruct.blocks import allow_uncompiled
from svmstruct_spanning.decoders import SpanningSearch, best_spanning_tree, spanning_tree_marginals

allow_uncompiled(__name__)

__all__ = ["SpanningSearch", "best_spanning_tree", "spanning_tree_marginals"]
