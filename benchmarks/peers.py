"""The other programs. Each function loads its data, then times the work alone, on one core."""

import itertools
import os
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
    return {"seconds": time.perf_counter() - began}


def crfsuite_perceptron(path: str) -> dict[str, Any]:
    """Ten passes of CRFsuite's averaged perceptron, the fastest training that its users can get."""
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
    parser = nltk.ViterbiParser(nltk.induce_pcfg(nltk.Nonterminal("ROOT"), productions), max_time=None)
    sentences = [list(tree.tags) for tree in sentences_to_parse(folder)]
    began = time.perf_counter()
    for tags in sentences:
        list(parser.parse(tags))
    return {"seconds": time.perf_counter() - began}


def dlib_chain(path: str) -> dict[str, Any]:
    """dlib stops when its bound on the mean slack's error is below ε, which is a gap of C·ε, as ours is."""
    import dlib
    import numpy as np

    import numpy_chain as chain

    examples, calls = list(chain.read_examples(path)), itertools.count()

    class Problem:
        C, epsilon, max_cache_size = 100, 0.01, 10
        num_samples, num_dimensions = len(examples), chain.SIZE

        def get_truth_joint_feature_vector(self, index: int) -> Any:
            return dlib.vector(chain.psi(*examples[index]).tolist())

        def separation_oracle(self, index: int, w: Any) -> tuple[float, Any]:
            next(calls)
            x, y = examples[index]
            found = chain.most_violated(np.array(w), x, y)
            return chain.loss(y, found), dlib.vector(chain.psi(x, found).tolist())

    began = time.perf_counter()
    dlib.solve_structural_svm_problem(Problem())
    return {"seconds": time.perf_counter() - began, "oracle_calls": next(calls)}


def liblinear(path: str) -> dict[str, Any]:
    """At this tolerance Crammer-Singer ends within 0.1% of the optimum."""
    from sklearn.datasets import load_svmlight_file
    from sklearn.svm import LinearSVC

    features, labels = load_svmlight_file(path)
    features.indices, features.indptr = features.indices.astype("int32"), features.indptr.astype("int32")
    began = time.perf_counter()
    LinearSVC(multi_class="crammer_singer", C=1000 / len(labels), fit_intercept=False, tol=0.1).fit(features, labels)
    return {"seconds": time.perf_counter() - began}


def crfsuite_tag(folder: str, scratch: str) -> dict[str, Any]:
    """The sentences are converted to CRFsuite's own type beforehand."""
    import pycrfsuite

    model, tagger = f"{scratch}/crfsuite.model", pycrfsuite.Tagger()
    if not os.path.exists(model):
        crfsuite_train(f"{folder}/chunk.train.dat", "ap", {"max_iterations": 10}, model)
    tagger.open(model)
    sentences = [
        pycrfsuite.ItemSequence(attributes) for attributes, _ in attribute_sequences(f"{folder}/chunk.test.dat")
    ]
    began = time.perf_counter()
    for sentence in sentences:
        tagger.tag(sentence)
    return {"seconds": time.perf_counter() - began}


def one_against_rest(path: str) -> dict[str, Any]:
    """LinearSVC with the hinge for each label of a fastText file, on tf-idf of words and pairs."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    with open(path, encoding="utf-8") as file:
        lines = [line.split() for line in file]
    texts = [" ".join(word for word in words if not word.startswith("__label__")) for words in lines]
    labels = MultiLabelBinarizer().fit_transform(
        [word for word in words if word.startswith("__label__")] for words in lines
    )
    rows = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    began = time.perf_counter()
    OneVsRestClassifier(LinearSVC(loss="hinge")).fit(rows, labels)
    return {"seconds": time.perf_counter() - began}
