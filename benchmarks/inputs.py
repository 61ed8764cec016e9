"""Inputs that both sides of a comparison share."""

from svmstruct_pcfg import Tree, read_trees

PARSED_SENTENCES = 60


def short_trees(folder: str, split: str) -> list[Tree]:
    return [tree for tree in read_trees(f"{folder}/gum.{split}.ptb") if len(tree.words) <= 10]


def sentences_to_parse(folder: str) -> list[Tree]:
    """An even sample of the test set, since NLTK needs minutes for all of it."""
    trees = short_trees(folder, "test")
    return trees[:: len(trees) // PARSED_SENTENCES][:PARSED_SENTENCES]
