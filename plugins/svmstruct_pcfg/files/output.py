"""The lines of output that give a tree with its figures."""

from collections.abc import Mapping

from svmstruct_pcfg.trees import Bracket, Tree


def score_line(tree: Tree, score: float) -> str:
    return f"{score:.6g}\t{tree}\n"


def probability_line(tree: Tree, probability: float, expected_counts: Mapping[Bracket, float]) -> str:
    """The tree's probability, the tree, and the confidence of each bracket below the root."""
    confidences = " ".join(f"{min(expected_counts.get(bracket, 0), 1):.4g}" for bracket in tree.brackets[1:])
    return f"{probability:.6g}\t{tree}\t{confidences}\n"
