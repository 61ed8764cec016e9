"""A program as users of sklearn-crfsuite write it, which runs on that package or on `svmstruct.sklearn`."""

import importlib
import itertools
import time
from typing import Any

import numpy as np


def read(path: str) -> tuple[list[list[dict[str, Any]]], list[list[str]]]:
    with open(path, encoding="utf-8") as file:
        sentences = [[line.split() for line in block.splitlines()] for block in file.read().split("\n\n") if block]
    return [[features(rows, i) for i in range(len(rows))] for rows in sentences], [
        [row[-1] for row in rows] for rows in sentences
    ]


def features(rows: list[list[str]], i: int) -> dict[str, Any]:
    word = rows[i][0]
    found: dict[str, Any] = {"bias": 1.0, "last three": word[-3:], "last two": word[-2:], "digits": word.isdigit()}
    for offset in (-1, 0, 1):
        if 0 <= i + offset < len(rows):
            word, tag = rows[i + offset][:2]
            facts = {
                "word": word.lower(),
                "title": word.istitle(),
                "upper": word.isupper(),
                "tag": tag,
                "kind": tag[:2],
            }
            found |= {f"{offset:+}{name}": value for name, value in facts.items()}
        else:
            found[f"{offset:+}edge"] = True
    return found


def objective(crf: Any, X: list[Any], y: list[Any]) -> float:
    """Worked out in the same way for both, from what they say of their models."""
    total = 0.0
    for x, tags in zip(X, y, strict=True):
        crf.tagger_.set(x)
        total -= np.log(crf.tagger_.probability(tags))
    w = np.fromiter(itertools.chain(crf.state_features_.values(), crf.transition_features_.values()), float)
    return float(total + crf.c1 * np.abs(w).sum() + crf.c2 * w @ w)


def run(package: str, folder: str) -> dict[str, Any]:
    (X, y), (X_test, y_test) = read(f"{folder}/esp.train.conll"), read(f"{folder}/esp.test.conll")
    crf = importlib.import_module(package).CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    metrics = importlib.import_module(f"{package}.metrics")
    crf.fit(X[:1000], y[:1000]).predict_marginals(X_test[:1])  # so that loading and compiling are not timed
    result = {}
    for name, arguments in {"fit": (X, y), "predict": (X_test,), "predict_marginals": (X_test,)}.items():
        began = time.perf_counter()
        getattr(crf, name)(*arguments)
        result[name] = time.perf_counter() - began
    began = time.perf_counter()
    found = [crf.predict_single(x) for x in X_test]
    result["predict_single"] = time.perf_counter() - began
    labels = [label for label in crf.classes_ if label != "O"]
    f1 = metrics.flat_f1_score(y_test, found, average="weighted", labels=labels)
    return result | {
        "seconds": result["fit"],
        "objective": objective(crf, X, y),
        "f1": f1,
        "passes": len(crf.training_log_.iterations),
    }
