"""The lines of output that give a tree with its figures, and reading them back."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from svmstruct.blocks import TextFile
from svmstruct_pcfg.files.annotation import Cleaner, as_written
from svmstruct_pcfg.files.treebank import HEAD_LINES, is_collection, read_treebank, report, trees_in
from svmstruct_pcfg.trees import Bracket, Tree

_WITH_FIGURES = re.compile(r"-?(\d[\d.e+-]*|inf)\t(?P<tree>\([^\t]*)(\t.*)?")


def score_line(tree: Tree, x: object, score: float) -> str:
    return f"{score:.6g}\t{as_written(tree, x)}\n"


def probability_line(tree: Tree, x: object, probability: float, expected_counts: Mapping[Bracket, float]) -> str:
    """The tree's probability, the tree, and the confidence of each bracket below the root."""
    confidences = " ".join(f"{min(expected_counts.get(bracket, 0), 1):.4g}" for bracket in tree.brackets[1:])
    return f"{probability:.6g}\t{as_written(tree, x)}\t{confidences}\n"


def read_best_trees(path: str, cleans: bool) -> Iterator[Tree]:
    """A tree for each sentence, from plain trees or from what --k-best and --probabilities wrote."""
    file = TextFile(path)
    if is_collection(path) or not any(map(_WITH_FIGURES.fullmatch, file.head(1))):
        yield from (tree for _, tree in read_treebank(file, cleans))
        return
    left_out: Counter[str] = Counter()
    cleaner = Cleaner(file.head(HEAD_LINES), left_out)
    runs = [list(run) for _, run in itertools.groupby(file.lines(), lambda numbered: not numbered[1].strip())]
    has_blank_lines = any(not run[0][1].strip() for run in runs)
    for run in runs:
        trees = list(trees_in([(number, _without_figures(line)) for number, line in run], path, left_out))
        # --k-best ends the trees of each sentence with a blank line, and --probabilities alone writes none.
        are_ranked = has_blank_lines and all(tree.words == trees[0].words for tree in trees)
        for tree in trees[:1] if are_ranked else trees:
            if example := cleaner.example(tree) if cleans else (tree.sentence, tree):
                yield example[1]
    report(path, left_out)


def _without_figures(line: str) -> str:
    match = _WITH_FIGURES.fullmatch(line)
    return line if match is None else match["tree"]
