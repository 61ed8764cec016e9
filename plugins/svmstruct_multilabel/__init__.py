"""Sets of labels for vectors, tables and documents: a graph whose nodes are the labels, each on or off."""

from svmstruct_multilabel.scores import label_scores

__all__ = ["label_scores"]
