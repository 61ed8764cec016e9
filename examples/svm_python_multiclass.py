"""Multiclass classification as a module for the SVM-python interface. See docs/svm-python.md.

Each line of the data is `LABEL INDEX:VALUE ...`, with indices from 1. Ψ puts x into the block of its class.
"""

import svmapi


def read_examples(filename, sparm):
    examples = []
    with open(filename, encoding="utf-8") as file:
        for line in file:
            if words := line.partition("#")[0].split():
                pairs = (word.split(":") for word in words[1:] if not word.startswith("qid:"))
                examples.append(([(int(index) - 1, float(value)) for index, value in pairs], words[0]))
    return examples


def init_model(sample, sm, sparm):
    sm.classes = sorted({y for _, y in sample})
    sm.width = 1 + max(index for x, _ in sample for index, _ in x)
    sm.size_psi = len(sm.classes) * sm.width


def psi(x, y, sm, sparm):
    first = sm.classes.index(y) * sm.width
    return svmapi.Sparse([(first + index, value) for index, value in x if index < sm.width])


def loss(y, ybar, sparm):
    return 0.0 if y == ybar else 1.0


def score(x, y, sm, sparm):
    return sm.svm_model.classify(psi(x, y, sm, sparm))


def classify_example(x, sm, sparm):
    return max(sm.classes, key=lambda y: score(x, y, sm, sparm))


def find_most_violated_constraint_margin(x, y, sm, sparm):
    return max(sm.classes, key=lambda ybar: loss(y, ybar, sparm) + score(x, ybar, sm, sparm))


def find_most_violated_constraint_slack(x, y, sm, sparm):
    right = score(x, y, sm, sparm)
    return max(sm.classes, key=lambda ybar: loss(y, ybar, sparm) * (1 - right + score(x, ybar, sm, sparm)))
