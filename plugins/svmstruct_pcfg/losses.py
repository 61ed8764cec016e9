"""Δ between trees, over labelled spans without the root and the tags."""

import operator
from collections import Counter

from svmstruct_pcfg.trees import Tree

LOSSES = ("f1", "brackets", "zero-one")


def tree_loss(name: str, y: Tree, y_hat: Tree) -> float:
    """1 − F1; or the brackets that only one tree has, plus wrong tags; or 0/1."""
    if name == "zero-one":
        return float((y.tags, y.brackets) != (y_hat.tags, y_hat.brackets))
    correct = (Counter(y.brackets[1:]) & Counter(y_hat.brackets[1:])).total()
    total = len(y.brackets) + len(y_hat.brackets) - 2
    if name == "brackets":
        return float(total - 2 * correct + sum(map(operator.ne, y.tags, y_hat.tags)))
    return (total - 2 * correct) / max(total, 1)
