"""A small structure of parts with three kinds, and the same structure written out by hand.

An output labels each of a few items, and may tie one pair of them together.
"""

import itertools
from collections import Counter

import numpy as np
import scipy.sparse

from svmstruct import Parts

LABELS = 2
COSTS = {"item": 1.0, "tie": 0.5, "flags": 0.25}
FORMS = {
    "dense": lambda matrix: matrix,
    "sparse": scipy.sparse.csr_array,
    "named": lambda matrix: [{("f", column): value for column, value in enumerate(row)} for row in matrix.tolist()],
    "lists": lambda matrix: [[f"f{column}" for column, value in enumerate(row) if value] for row in matrix],
}


def problem(seed=0, count=6, binary=False):
    random, examples = np.random.default_rng(seed), []
    for number in range(count):
        x = random.normal(size=(1 + number % 3, 3))
        x = (x > 0).astype(float) if binary else x
        choices = outputs(x)
        examples.append((x, choices[random.integers(len(choices))]))
    return examples


def pairs(x):
    return list(itertools.combinations(range(len(x)), 2))


def outputs(x):
    labels = itertools.product(range(LABELS), repeat=len(x))
    return list(itertools.product(labels, [None, *pairs(x)], itertools.product([False, True], repeat=2)))


def matrices(x):
    ties = np.array([x[a] * x[b] for a, b in pairs(x)]).reshape(-1, x.shape[1])
    return {"item": x, "tie": ties, "flags": x[:1]}


def parts_in(form):
    def parts(x):
        item, tie, flags = (FORMS[form](matrix) for matrix in matrices(x).values())
        return {
            "item": Parts(item, ["low", "high"], COSTS["item"]),
            "tie": Parts(tie, cost=COSTS["tie"]),
            "flags": Parts(flags, 2, COSTS["flags"], many=True),
        }

    return parts


def chosen(x, y):
    labels, tie, flags = y
    return {"item": labels, "tie": np.array([pair == tie for pair in pairs(x)]), "flags": np.array([flags])}


def total(x, y, scores):
    labels, tie, flags = y
    tied = 0 if tie is None else scores["tie"][pairs(x).index(tie), 0]
    return scores["item"][range(len(x)), labels].sum() + tied + scores["flags"][0] @ flags


def decode(x, scores):
    tie = pairs(x)[scores["tie"].argmax()] if scores["tie"].max(initial=0) > 0 else None
    return tuple(scores["item"].argmax(axis=1).tolist()), tie, tuple((scores["flags"][0] > 0).tolist())


def part_marginals(x, scores):
    item, tie, flags = (np.exp(scores[kind]) for kind in COSTS)
    log_z = np.log(item.sum(axis=1)).sum() + np.log1p(tie.sum()) + np.log1p(flags).sum()
    return log_z, {"item": item / item.sum(axis=1)[:, None], "tie": tie / (1 + tie.sum()), "flags": flags / (1 + flags)}


def hooks(form="dense", **others):
    return {"parts": parts_in(form), "chosen": chosen, "decode": decode, "part_marginals": part_marginals} | others


def psi(x, y):
    labels, tie, flags = y
    counts = Counter()
    for feature in range(x.shape[1]):
        for item, label in enumerate(labels):
            counts["item", label, feature] += x[item, feature]
        if tie is not None:
            counts["tie", feature] += x[tie[0], feature] * x[tie[1], feature]
        for flag, is_set in enumerate(flags):
            counts["flags", flag, feature] += x[0, feature] * is_set
    return counts


def loss(y, y_hat):
    items, flags = (sum(a != b for a, b in zip(y[k], y_hat[k], strict=True)) for k in (0, 2))
    ties = len({y[1], y_hat[1]} - {None}) if y[1] != y_hat[1] else 0
    return COSTS["item"] * items + COSTS["tie"] * ties + COSTS["flags"] * flags
