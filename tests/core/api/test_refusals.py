"""Each wrong option or input from Python is refused with its own cause."""

import numpy as np
import pytest
from scipy import sparse

import svmstruct
from helpers.kept_models import SAMPLES, open_model
from helpers.plugins import plugin
from helpers.reference import chain_problem, class_problem, class_psi
from svmstruct.blocks import TupleIndex, keeps_all_pairs
from svmstruct_chain import best_path, k_best_paths
from svmstruct_pcfg import best_tree

POINTS, CHAINS = class_problem(), chain_problem()
WORDS, TREES = [(["Bach", "plays"], ["B-PER", "O"])], [("", "(ROOT (S (N it) (V plays)))")]


def listing(**hooks):
    return plugin(**{"psi": class_psi, "outputs": lambda: "abc"} | hooks)


def stating(b):
    return listing(initial_constraints=lambda: [({"w": 1}, b)])


TRAINING = [
    (POINTS, None, {}, "name a plugin"),
    (POINTS, "multiclass", {"learner": "forest"}, "there is no learner 'forest'"),
    (POINTS, "multiclass", {"scores": False}, "an option of prediction"),
    (POINTS, "multiclass", {"resume": True}, "needs --checkpoint"),
    (POINTS, "multiclass", {"weights": [1]}, "1 weights for"),
    (POINTS, "multiclass", {"weights": [0] * len(POINTS)}, "every weight is 0"),
    (POINTS, "multiclass", {"loss": "costs"}, "go together"),
    (POINTS, "multiclass", {"costs": [[0, 1], [1, 0]]}, "must be 3 × 3"),
    (POINTS, "multiclass", {"kernel": "custom"}, "needs --kernel-function"),
    (POINTS, "multiclass", {"kernel_function": lambda a, b: a}, "matrix of finite numbers"),
    (POINTS, "multiclass", {"learner": "crf", "patience": 2}, "needs --dev"),
    (POINTS, "multiclass", {"learner": "crf", "dev": [([1.0], None)]}, "has no labels"),
    (POINTS, "multiclass", {"warm_start": open_model("chain")}, "is for chain"),
    (POINTS, "taxonomy", {"separator": ""}, "must not be empty"),
    (POINTS, "taxonomy", {"separator": ":", "parents": {"a": "b"}}, "not both"),
    (POINTS, "taxonomy", {"parents": 3}, "a file or a mapping"),
    (POINTS, ["multiclass", plugin(most_violated_batch=lambda: None)], {}, "has been removed; CHANGELOG.md"),
    (POINTS, "multiclass", {"patience": 2}, "needs --dev"),
    (POINTS, "multiclass", {"hard_margin": True, "dev": POINTS}, "does not go with --dev"),
    (POINTS, listing(outputs=lambda: ""), {}, "outputs gave nothing"),
    (POINTS, listing(psi=lambda: np.eye(2)), {}, "must give a 1-D array"),
    (POINTS, listing(psi=lambda y: {(y, object): 1}), {}, "as names"),
    (POINTS, listing(expectation=lambda: 1.0), {"learner": "crf"}, "must return"),
    (POINTS, listing(loss=lambda: "much"), {}, "must be a finite number"),
    (POINTS, stating(np.nan), {}, "finite numbers"),
    (POINTS, stating(-1), {"hard_margin": True}, "must have b ≥ 0"),
    (POINTS, stating(1), {"learner": "crf"}, "only --learner svm"),
    ([1, 2], "multiclass", {}, "is not a pair"),
    ([([1], "a"), ([2], None)], "multiclass", {}, "has no label"),
    ([([np.nan], "a"), ([2], "b")], "multiclass", {}, "NaN or infinity"),
    ([({"f": np.inf}, "a"), ({}, "b")], "multiclass", {}, "not a finite number"),
    ([({"f": 1j}, "a"), ({}, "b")], "multiclass", {}, "features must be"),
    ([(np.eye(2), "a"), (np.eye(2), "b")], "multiclass", {}, "a single vector"),
    ([(sparse.csr_array((1, 2**33)), "a"), ([1], "b")], "multiclass", {}, "above the limit"),
    ([([1], ["a"]), ([2], ["b"])], "multiclass", {}, "a string or a number"),
    (SAMPLES / "table.csv", "multiclass", {"format": "folder"}, "needs a folder"),
    (SAMPLES / "table.csv", "multiclass", {"label_column": "none"}, "there is no field 'none'"),
    (SAMPLES / "table.csv", "multiclass", {"text_columns": "none"}, "is not one of"),
    (SAMPLES / "table.csv", listing(), {}, "needs the hook read_examples"),
    (SAMPLES / "absent", "multiclass", {}, "No such file"),
    (CHAINS, "chain", {"class_weight": "balanced"}, "one class per example"),
    (CHAINS, "chain", {"order": 0, "edge_features": True}, "does not go with --order 0"),
    ([(np.eye(2), "")], "chain", {}, "at least one tag"),
    ([(np.eye(3), "ab")], "chain", {}, "3 tokens but 2 tags"),
    ([(np.eye(30), range(30))], "chain", {"order": 8}, "histories"),
    ([(np.eye(400), range(400))], "chain", {"order": 2, "beam": 0, "pairs": "seen"}, "use a smaller --beam"),
    (WORDS, "tagger", {"order": 0, "templates": ["tag[-1] word[0]"]}, "does not go with --order 0"),
    (WORDS, "tagger", {"templates": ["tag[-1]"]}, "no template that looks"),
    (WORDS, "tagger", {"templates": ["word[2..1]"]}, "runs upwards"),
    ([([("a", "x"), ("b",)], "xy")], "tagger", {}, "equally long tuples"),
    (SAMPLES / "columns.conll", "tagger", {"format": "text"}, "no tags to learn from"),
    (SAMPLES / "columns.conll", "tagger", {"tag_column": 1, "word_column": 1}, "do not use the tag as an input"),
    (SAMPLES / "columns.conll", "tagger", {"tag_column": 9}, "there is no column 9"),
    (WORDS, "ner", {"recall_weight": 2, "loss": "zero-one"}, "has no effect here"),
    ([(["a"], ["O"])], "ner", {}, "no entities"),
    ([(["a", "b"], ["N", "none"])], "ner", {}, "name it with --outside"),
    (TREES, "pcfg", {"learner": "mle", "features": "spans"}, "counts rules"),
    ([*TREES, ("", "(ROOT (X (N it)))")], "pcfg", {"learner": "mle", "weights": [1, 0]}, "weights of 0"),
    (SAMPLES / "trees.mrg", "pcfg", {"format": "text"}, "training needs trees"),
]


@pytest.mark.parametrize(("data", "plugins", "options", "cause"), TRAINING, ids=[case[-1] for case in TRAINING])
def test_training(data, plugins, options, cause):
    with pytest.raises(svmstruct.Error, match=cause):
        svmstruct.learn(data, plugins, **options)


def tune(**options):
    return svmstruct.tune(POINTS, "multiclass", qp="block", **{"grid": {"C": [1]}} | options)


CALLS = {
    "takes no checkpoint": lambda: tune(checkpoint="state"),
    "nothing to tune": lambda: tune(grid={"C": []}),
    "--folds must be from 2": lambda: tune(folds=1),
    "there is no metric 'speed'": lambda: tune(dev=POINTS, metric="speed"),
    "k must be at least 1, not 0": lambda: open_model("chain").k_best(np.eye(2), 0),
    "use predict_one": lambda: open_model("ner").predict("Bach plays"),
    "not a text": lambda: open_model("multiclass-table").predict(["a text"]),
    "texts or rows": lambda: open_model("multiclass-table").predict([3]),
    "needs the column": lambda: open_model("multiclass-table").predict([{"other": 1}]),
    "at least one word": lambda: open_model("pcfg").predict([""]),
    "does not fit its sentence": lambda: open_model("pcfg").score("it/N", TREES[0][1]),
    "further columns": lambda: open_model("tagger").predict([[("a", "b", "c", "d")]]),
    "a list of strings": lambda: open_model("ner", tokenizer=lambda line: [[1]]).predict(["Bach"]),
    "is not a function": lambda: open_model("ner", tokenizer="cut"),
    "not for pcfg": lambda: open_model("chain", plugin="pcfg"),
    "weights do not fit": lambda: svmstruct.Model.assemble("chain", open_model("chain").state, [1.0]),
    "must be .token, tag.": lambda: best_path(np.zeros((2, 3)), np.zeros((2, 2))),
    "k must be at least 1, not -1": lambda: k_best_paths(np.zeros((2, 2)), np.zeros((2, 2)), -1),
    "and root 5 do not fit": lambda: best_tree(np.zeros((2, 2)), np.zeros((2, 2, 2)), root=5),
    "use --pairs seen": lambda: keeps_all_pairs("all", 2**40),
    "keys repeat": lambda: TupleIndex(np.zeros((2, 1), np.int32)),
    "do not fit an index": lambda: TupleIndex(np.zeros((1, 1), np.int32)).find(np.zeros((1, 2), np.int32)),
}


@pytest.mark.parametrize("cause", CALLS)
def test_calls(cause):
    with pytest.raises(svmstruct.Error, match=cause):
        CALLS[cause]()
