"""Directed spanning trees, such as dependency parses, from plain arrays of scores, for use in other plugins."""

from svmstruct_spanning.decoders import best_spanning_tree, spanning_tree_marginals

__all__ = ["best_spanning_tree", "spanning_tree_marginals"]
