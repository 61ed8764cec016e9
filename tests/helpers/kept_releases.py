"""What each release stored in its folder of models/, and the questions that those files answer.

Earlier releases run this file too, so it uses only what all of them have. Never change a case: add another.
"""

import json
import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import svmstruct

# Oldest first. The first two are commits, since both call themselves 0.1.0.
RELEASES = ["fdf6c0c", "fbd3bf9", "0.2.0"]
FIRST, SECOND, THIRD = RELEASES


class Case(NamedTuple):
    """A run in models/samples. A sample in .json holds (x, y) pairs that are given from Python."""

    plugin: str
    sample: str
    options: dict
    since: str = FIRST
    has_checkpoint: bool = True
    unlabelled: str | None = None


SCALED = {"bias": True, "standardize": True}
ALONE = {"label_pairs": "none", "qp": "block"}
PLACES = {"gazetteer": "places.txt"}
# These are kept for the SVM, and as NAME-crf for the CRF.
FOR_BOTH_LEARNERS = {
    "multiclass-texts": Case("multiclass", "notes.tsv", {}, unlabelled="prose.txt"),
    "multiclass-table": Case("multiclass", "parcels.csv", {}),
    "multiclass-uneven": Case("multiclass", "uneven.dat", {}),
    "multiclass-arrays": Case("multiclass", "uneven-arrays.json", {}),
    "multiclass-named": Case("multiclass", "named.json", {}),
    "multiclass-scaled": Case("multiclass", "uneven.dat", SCALED, SECOND),
    "taxonomy-texts": Case("taxonomy", "notes.tsv", {}),
    "multilabel-texts": Case("multilabel", "label-sets.tsv", {}, SECOND),
    "multilabel-uneven": Case("multilabel", "uneven-sets.dat", {}, SECOND),
    "chain-uneven": Case("chain", "uneven-sequences.dat", {}),
    "chain-arrays": Case("chain", "uneven-array-sequences.json", {}),
    "chain-named": Case("chain", "named-sequences.json", {}),
    "chain-named-file": Case("chain", "named-sequences.txt", {}, SECOND),
    "crfsuite": Case("crfsuite", "named-sequences.txt", {}, SECOND),
    "graph-uneven": Case("graph", "uneven-graphs.jsonl", {}, SECOND),
    "tagger": Case("tagger", "columns.conll", {}),
    "ner": Case("ner", "travels.conll", {}, unlabelled="prose.txt"),
    "ner-gazetteer": Case("ner", "travels.conll", PLACES, unlabelled="prose.txt"),
    "pcfg": Case("pcfg", "ambiguous.mrg", {}),
    "own-psi": Case("word_lengths.py", "word-lengths.json", {}),
}
CASES = {
    **FOR_BOTH_LEARNERS,
    **{
        f"{name}-crf": one._replace(options=one.options | {"learner": "crf"}) for name, one in FOR_BOTH_LEARNERS.items()
    },
    "multiclass-constant-column": Case("multiclass", "parcels-one-depot.csv", {}),
    "multiclass-bias": Case("multiclass", "vectors.dat", {"bias": True}, SECOND),
    "multiclass-standardize": Case("multiclass", "uneven.dat", {"standardize": True}, SECOND),
    "multiclass-word-vectors": Case("multiclass", "documents.txt", {"vectors": "words.vec"}, SECOND, False),
    "multilabel-table": Case("multilabel", "parcel-sets.csv", {}, SECOND),
    "multilabel-scaled": Case("multilabel", "uneven-sets.dat", {"standardize": True}, SECOND),
    "chain-scaled": Case("chain", "uneven-sequences.dat", SCALED, SECOND),
    "chain-partly-tagged": Case("chain", "partly-tagged.dat", {"unknown_tag": "?"}, SECOND),
    "graph-named": Case("graph", "named-graphs.jsonl", {}, SECOND),
    "graph-scaled": Case("graph", "uneven-graphs.jsonl", SCALED, SECOND),
    "ranking-uneven": Case("ranking", "uneven-queries.dat", {}, SECOND),
    "ranking-scaled": Case("ranking", "uneven-queries.dat", {"standardize": True}, SECOND),
    "tagger-constant-column": Case("tagger", "constant-column.conll", {}),
    "tagger-conllu": Case("tagger", "words.conllu", {}, unlabelled="prose.txt"),
    "ner-records": Case("ner", "travels.jsonl", {}, SECOND, unlabelled="prose.txt"),
    "pcfg-long": Case("pcfg", "long-trees.mrg", {}),
    "pcfg-spans": Case("pcfg", "trees.mrg", {"features": "spans", "lexical": True}, unlabelled="tagged.txt"),
    "pcfg-mle": Case("pcfg", "trees.mrg", {"learner": "mle"}, has_checkpoint=False),
    "parser": Case("parser", "trees.mrg", {}, SECOND, unlabelled="prose.txt"),
    "own-parts": Case("stress.py", "stresses.json", {}, SECOND),
    "own-svm-python": Case("svm_python_module.py", "uneven.dat", {}),
    "chain-shards": Case("chain", "uneven-sequences.dat", {"shards": 3}, THIRD),
    "multilabel-alone": Case("multilabel", "label-sets.tsv", ALONE, THIRD),
    "multilabel-threshold": Case("multilabel", "label-sets.tsv", ALONE | {"threshold": "f1"}, THIRD, False),
    "ner-few-weights": Case("ner", "travels.conll", {"learner": "crf", "l1": 0.2}, THIRD, False, "prose.txt"),
    "chain-few-names": Case("chain", "named-sequences.txt", {"learner": "crf", "l1": 0.5}, THIRD, False),
    "dependencies": Case("dependencies", "trees.conllu", {}, THIRD, False),
    "own-psi-shards-crf": Case("word_lengths.py", "word-lengths.json", {"shards": 2, "learner": "crf"}, THIRD),
    # A checkpoint knows its features to the last bit, and those of kernels and encoders vary with the processor.
    "multiclass-kernel": Case("multiclass", "vectors.dat", {"kernel": "rbf"}, has_checkpoint=False),
    "multiclass-kernel-scaled": Case("multiclass", "uneven.dat", {"kernel": "rbf"} | SCALED, SECOND, False),
    "chain-nystroem": Case("chain", "uneven-sequences.dat", {"kernel": "rbf", "nystroem": 8}, has_checkpoint=False),
    "multiclass-encoder": Case("multiclass", "notes.tsv", {"encoder": "encoder"}, SECOND, False),
    "ner-encoder": Case("ner", "travels.conll", {"encoder": "encoder"}, SECOND, False, "prose.txt"),
    "parser-encoder": Case("parser", "trees.mrg", {"encoder": "encoder"}, SECOND, False),
}


class DropIn(NamedTuple):
    """The commands NAME_learn and NAME_classify. Both take `flags`."""

    sample: str
    flags: tuple[str, ...] = ()
    since: str = FIRST


DROP_INS = {
    "svm_multiclass": DropIn("uneven.dat"),
    "svm_hmm": DropIn("uneven-sequences.dat"),
    "svm_rank": DropIn("uneven-queries.dat", since=SECOND),
    "svm_python": DropIn("uneven.dat", ("--m", "svm_python_module.py")),
}
# So near the optimum, the result depends on the problem, and hardly on the solver's way there.
SVM_PRECISION = {"epsilon": 1e-6}
CRF_PRECISION = {"tolerance": 1e-8}
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def names_in(release, cases):
    return [name for name, case in cases.items() if RELEASES.index(case.since) <= RELEASES.index(release)]


def is_crf(case):
    return case.options.get("learner") == "crf"


def gives_probabilities(case):
    """In the lines that `classify` writes."""
    return is_crf(case) and not case.sample.endswith(".json")


def examples_of(case):
    if not case.sample.endswith(".json"):
        return case.sample
    pairs = json.loads(Path(case.sample).read_text(encoding="utf-8"))
    return [(np.array(x) if "array" in case.sample else x, y) for x, y in pairs]


def train(case, **more):
    return svmstruct.learn(examples_of(case), case.plugin, **case.options, **more)


def resume(case, checkpoint, **more):
    precision = CRF_PRECISION if is_crf(case) else SVM_PRECISION
    return train(case, checkpoint=checkpoint, resume=True, **precision, **more)


def open_model(case, path, **options):
    return svmstruct.load(path, case.plugin if case.plugin.endswith(".py") else None, **options)


def predictions(case, model, scratch):
    """The lines that `classify` writes, or for pairs from Python each prediction and the score of the right answer."""
    if case.sample.endswith(".json"):
        return [f"{np.asarray(model.predict_one(x)).tolist()}\t{model.score(x, y):.9g}" for x, y in examples_of(case)]
    lines = []
    for sample in filter(None, [case.sample, case.unlabelled]):
        svmstruct.classify(model, sample, scratch / "predictions")
        lines += (scratch / "predictions").read_text(encoding="utf-8").splitlines()
    return lines


def answers(case, model, scratch):
    w = np.array(list(model.w.values())) if hasattr(model.w, "values") else model.w
    return {
        "objective": model.summary.get("primal"),
        "weights": len(w),
        "norm": float(np.linalg.norm(w)),
        "predictions": predictions(case, model, scratch),
    }


def run_drop_in(name, step, *arguments):
    (command,) = entry_points(group="console_scripts", name=f"{name}_{step}")
    assert command.load()([*DROP_INS[name].flags, *map(str, arguments)]) == 0


def drop_in_predictions(name, model, scratch):
    run_drop_in(name, "classify", DROP_INS[name].sample, model, scratch / "predictions")
    return (scratch / "predictions").read_text(encoding="utf-8").splitlines()


def assert_same_lines(found, expected, tolerance):
    """The words are the same, and the numbers among them agree within the tolerance, absolute or relative."""
    assert [NUMBER.sub("#", line) for line in found] == [NUMBER.sub("#", line) for line in expected]
    found_numbers = [float(number) for line in found for number in NUMBER.findall(line)]
    expected_numbers = [float(number) for line in expected for number in NUMBER.findall(line)]
    assert found_numbers == pytest.approx(expected_numbers, rel=tolerance, abs=tolerance)
