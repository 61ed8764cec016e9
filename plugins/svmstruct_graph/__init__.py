"""A label for each node of a graph or a grid. `GraphSearch` serves other plugins too."""

from svmstruct.blocks import allow_uncompiled
from svmstruct_graph.search import GraphBatch, GraphSearch

allow_uncompiled(__name__)

__all__ = ["GraphBatch", "GraphSearch"]
