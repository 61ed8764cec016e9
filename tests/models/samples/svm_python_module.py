"""Three classes as a module for the SVM-python interface. Kept checkpoints hold this file's checksum."""

from pathlib import Path

import svmapi


def read_examples(filename, sparm):
    rows = [line.split() for line in Path(filename).read_text(encoding="utf-8").splitlines()]
    return [([float(word.partition(":")[2]) for word in row[2:4]], int(row[0])) for row in rows]


def init_model(sample, sm, sparm):
    sm.classes = sorted({y for _, y in sample})
    sm.size_psi = 2 * len(sm.classes)


def psi(x, y, sm, sparm):
    return svmapi.Sparse(list(enumerate(x, 2 * sm.classes.index(y))))


def classify_example(x, sm, sparm):
    return max(sm.classes, key=lambda y: sm.svm_model.classify(psi(x, y, sm, sparm)))


def find_most_violated_constraint(x, y, sm, sparm):
    return max(sm.classes, key=lambda other: (other != y) + sm.svm_model.classify(psi(x, other, sm, sparm)))
