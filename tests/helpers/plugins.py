"""Small plugins that several tests build on."""

from __future__ import annotations

import numpy as np

from svmstruct import hookimpl


def plugin(**functions):
    return type("Custom", (), {name: staticmethod(hookimpl(function)) for name, function in functions.items()})()


def dense_psi(x, y):
    return np.kron(np.eye(3)["abc".index(y)], x)


SOUND = """
import itertools
import numpy as np
import svmstruct

def decode(scores, steps):
    best = {tag: (scores[0][tag], [tag]) for tag in range(3)}
    for row in scores[1:]:
        best = {b: max((best[a][0] + steps[a][b] + row[b], best[a][1] + [b]) for a in range(3)) for b in range(3)}
    return max(best.values())[1]

def tables(w, x):
    steps = [[w["step", a, b] for b in range(3)] for a in range(3)]
    return np.array([[w["emit", word, tag] for tag in range(3)] for word in x]), steps

@svmstruct.hookimpl
def read_examples():
    return [(list(x), [ord(c) % 3 for c in x]) for x in ["abcab", "ba", "c", "ccab", "abd", "dbca", "bbd"]]

@svmstruct.hookimpl
def psi(x, y):
    names = [("emit", word, tag) for word, tag in zip(x, y)]
    names += [("step", a, b) for a, b in zip(y, y[1:])]
    return {name: names.count(name) for name in names}

@svmstruct.hookimpl
def loss(y, y_hat):
    return sum(a != b for a, b in zip(y, y_hat))

@svmstruct.hookimpl
def predict(w, x):
    return decode(*tables(w, x))

@svmstruct.hookimpl
def most_violated(w, x, y):
    scores, steps = tables(w, x)
    return decode(scores + (1 - np.eye(3)[y]), steps)
"""
OUTPUTS = """
@svmstruct.hookimpl
def outputs(x):
    return [list(y) for y in itertools.product(range(3), repeat=len(x))]
"""
