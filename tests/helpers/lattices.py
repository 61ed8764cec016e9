"""Random small lattices over spans, with a list of all their derivations.

Each node is a part, whose label says by which arc it was derived. An arc also uses one shared cell. x has the arcs as
rows (head, left, right, label, shared cell), with -1 for no tail. y is a derivation's sorted (head, label)s.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from helpers.plugins import plugin
from svmstruct import Parts, lattice

LABELS, SHARED = 4, 3


class Problem(NamedTuple):
    features: np.ndarray
    arcs: np.ndarray


def random_problem(seed, tails=2):
    random = np.random.default_rng(seed)
    n = int(random.integers(2, 4))
    spans = [(i, i + size) for size in range(1, n + 1) for i in range(n - size + 1) if tails == 2 or i == 0]
    nodes, rows = {node: number for number, node in enumerate(itertools.product(spans, range(2)))}, []
    for ((i, j), symbol), head in nodes.items():
        ways = [(-1, -1)] * 2 if j == i + 1 else []
        for k, a, b in itertools.product(range(i + 1, j), range(2), range(2)):
            ways.append((nodes[(i, k), a], nodes[(k, j), b] if tails == 2 else -1))
        ways += [(head - 1, -1)] * symbol
        kept = random.permutation(len(ways))[: random.integers(2, LABELS)]
        rows += [(head, *ways[way], label, random.integers(SHARED)) for label, way in enumerate(kept)]
    return Problem(random.normal(size=(len(nodes), 2)), np.array(rows))


def outputs(x, node=None):
    if node == -1:
        return [()]
    node = len(x.features) - 1 if node is None else node
    return [
        tuple(sorted([(head, label), *first, *second]))
        for head, left, right, label, _ in x.arcs[x.arcs[:, 0] == node].tolist()
        for first, second in itertools.product(outputs(x, left), outputs(x, right))
    ]


def examples(count, tails=2, seed=0):
    xs = [random_problem([seed, number], tails) for number in range(count)]
    return [(x, outputs(x)[number % len(outputs(x))]) for number, x in enumerate(xs)]


def chosen(x, y):
    labels = np.full(len(x.features), -1)
    labels[[head for head, _ in y]] = [label for _, label in y]
    return {"node": labels, "rule": [shared for head, _, _, label, shared in x.arcs.tolist() if (head, label) in y]}


def psi(x, y):
    counts = Counter(("rule", shared) for shared in chosen(x, y)["rule"])
    for head, label in y:
        counts.update({(label, feature): value for feature, value in enumerate(x.features[head])})
    return dict(counts)


def differing_parts(y, y_hat):
    return 0.7 * len({head for head, _ in set(y) ^ set(y_hat)})


@lattice
def listed(g, count, arcs):
    node, cell, rule = g.nodes(count), g.kind("node", count, LABELS), g.kind("rule", SHARED)
    for k in range(len(arcs)):
        head, left, right, label, shared = arcs[k, 0], arcs[k, 1], arcs[k, 2], arcs[k, 3], arcs[k, 4]
        if left == -1:
            g.start(node[head], cell[head, label], rule[shared])
        elif right == -1:
            g.arc(node[head], node[left], cell[head, label], rule[shared])
        else:
            g.join(node[head], node[left], node[right], cell[head, label], rule[shared])
    return node[count - 1]


def on_lattice(cost=0.7, **others):
    hooks = {
        "parts": lambda x: {"node": Parts(x.features, LABELS, cost), "rule": Parts(None, SHARED)},
        "chosen": chosen,
        "from_chosen": lambda chosen: tuple(cell for cell in enumerate(chosen["node"].tolist()) if cell[1] >= 0),
        "arcs": lambda x: listed(len(x.features), x.arcs),
    }
    return plugin(**hooks | others)
