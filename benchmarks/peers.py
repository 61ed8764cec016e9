"""The other programs. Each function loads its data, then times the work alone, on one core."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from typing import Any


def attribute_sequences(path: str) -> Iterator[tuple[list[list[str]], list[str]]]:
    """An SVMlight file of binary features as CRFsuite takes it: each feature number is one attribute."""
    with open(path) as file:
        for _, group in itertools.groupby((line.split() for line in file), key=lambda fields: fields[1]):
            tokens = list(group)
            yield (
                [[entry.partition(":")[0] for entry in fields[2:]] for fields in tokens],
                [fields[0] for fields in tokens],
            )


def crfsuite_train(path: str, algorithm: str, parameters: dict[str, Any], model: str) -> dict[str, Any]:
    import pycrfsuite

    trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)
    for attributes, tags in attribute_sequences(path):
        trainer.append(attributes, tags)
    began = time.perf_counter()
    trainer.train(model)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "curve": [(one["time"], one["loss"]) for one in trainer.logparser.iterations]}


def yardstick(path: str) -> dict[str, Any]:
    """Y: ten passes of CRFsuite's averaged perceptron, the fastest training that its users can get."""
    with tempfile.TemporaryDirectory() as folder:
        return crfsuite_train(path, "ap", {"max_iterations": 10}, f"{folder}/model")


def crfsuite_lbfgs(path: str) -> dict[str, Any]:
    """It comes within 0.1% of the optimum at its 100th iteration."""
    with tempfile.TemporaryDirectory() as folder:
        return crfsuite_train(path, "lbfgs", {"c2": 1.0, "max_iterations": 100}, f"{folder}/model")


def nltk_parse(folder: str) -> dict[str, Any]:
    """The maximum-likelihood grammar over tags, with the same rules as ours."""
    import nltk

    from inputs import sentences_to_parse, short_trees

    def rules(tree: Any) -> Iterator[Any]:
        for node in nltk.Tree.fromstring(str(tree)).subtrees(lambda node: node.height() > 2):
            children = [child.label() if child.height() == 2 else nltk.Nonterminal(child.label()) for child in node]
            yield nltk.Production(nltk.Nonterminal(node.label()), children)

    productions = [rule for tree in short_trees(folder, "train") for rule in rules(tree)]
    parser = nltk.ViterbiParser(nltk.induce_pcfg(nltk.Nonterminal("ROOT"), productions))
    parser._max_time = None  # recent releases give up on a sentence after a few seconds
    sentences = [list(tree.tags) for tree in sentences_to_parse(folder)]
    began = time.perf_counter()
    for tags in sentences:
        list(parser.parse(tags))
    return {"seconds": time.perf_counter() - began}
