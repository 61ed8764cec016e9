"""A chain for the OCR words in plain numpy: the same functions serve svmstruct as hooks and dlib as callbacks."""

import itertools

import numpy as np

import svmstruct

PIXELS, TAGS = 128, 26
SIZE = (PIXELS + TAGS) * TAGS


@svmstruct.hookimpl
def read_examples(path):
    with open(path) as file:
        for _, group in itertools.groupby((line.split() for line in file), key=lambda fields: fields[1]):
            letters = list(group)
            x = np.zeros((len(letters), PIXELS))
            for row, fields in zip(x, letters, strict=True):
                row[[int(entry.partition(":")[0]) - 1 for entry in fields[2:]]] = 1
            yield x, np.array([int(fields[0]) - 1 for fields in letters])


@svmstruct.hookimpl
def psi(x, y):
    marks = np.eye(TAGS)[y]
    return np.concatenate([x.T @ marks, marks[:-1].T @ marks[1:]]).ravel()


@svmstruct.hookimpl
def loss(y, y_hat):
    return float((y != y_hat).sum())


def viterbi(scores, transitions):
    best, back = scores[0], []
    for row in scores[1:]:
        reached = best[:, None] + transitions
        back.append(reached.argmax(axis=0))
        best = reached.max(axis=0) + row
    path = [best.argmax()]
    for pointers in reversed(back):
        path.append(pointers[path[-1]])
    return np.array(path[::-1])


@svmstruct.hookimpl
def predict(w, x):
    table = w.reshape(-1, TAGS)
    return viterbi(x @ table[:PIXELS], table[PIXELS:])


@svmstruct.hookimpl
def most_violated(w, x, y):
    table = w.reshape(-1, TAGS)
    return viterbi(x @ table[:PIXELS] + 1 - np.eye(TAGS)[y], table[PIXELS:])
