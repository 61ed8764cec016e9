"""Ranking the documents of each query by a linear score, trained on the pairs whose grades differ."""

from svmstruct.blocks import allow_uncompiled
from svmstruct_ranking.files import read_queries
from svmstruct_ranking.ranker import Query, Ranker
from svmstruct_ranking.swaps import swapped_pairs

allow_uncompiled(__name__)

__all__ = ["Query", "Ranker", "read_queries", "swapped_pairs"]
