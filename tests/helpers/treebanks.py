"""Random treebanks, and every tree that their grammars allow."""

from __future__ import annotations

import functools
import itertools
import random
from collections import Counter

import svmstruct
from svmstruct_pcfg import parse_tree


def random_node(chance, length):
    """(label, children) or (tag, word), with unary chains such as A → B → A."""
    if length == 1:
        node = (chance.choice("xy"), chance.choice("uv"))
    else:
        cuts = [0, *sorted(chance.sample(range(1, length), min(chance.choice([1, 1, 2]), length - 1))), length]
        node = (chance.choice("AB"), tuple(random_node(chance, b - a) for a, b in itertools.pairwise(cuts)))
    while chance.random() < 0.25:
        node = (chance.choice("AB"), (node,))
    return node


def is_leaf(node):
    _, below = node
    return isinstance(below, str)


def text(node):
    label, below = node
    return f"({label} {below if is_leaf(node) else ' '.join(map(text, below))})"


def walk(node):
    yield node
    if not is_leaf(node):
        _, children = node
        for child in children:
            yield from walk(child)


def rules(tree):
    phrases = [node for node in walk(tree) if not is_leaf(node)]
    return Counter((parent, *(label for label, _ in children)) for parent, children in phrases)


def chain_from(node):
    label, children = node
    if is_leaf(node) or len(children) > 1:
        return (label,)
    return (label, *chain_from(children[0]))


def all_trees(bank, tree, lexical):
    """Every tree over the sentence whose rules, and whose unary chains below the root, the bank has."""
    known = set().union(*map(rules, bank))
    nodes = [node for one in bank for node in walk(one)]
    chains = {chain_from(node)[:stop] for node in nodes if node[0] in "ABxy" for stop in range(1, 9)}
    leaves = {node for node in nodes if is_leaf(node)}

    def branching(i, j, parents):
        for size in range(1, min(j - i, 3)):
            for cuts in itertools.combinations(range(i + 1, j), size):
                for children in itertools.product(*itertools.starmap(over, itertools.pairwise([i, *cuts, j]))):
                    yield from ((p, children) for p in parents if (p, *(c[0] for c in children)) in known)

    @functools.cache
    def over(i, j):
        found = list(branching(i, j, "AB"))
        if j == i + 1:
            found = [
                (tag, tree.words[i])
                for tag in "xy"
                if ((tag, tree.words[i]) in leaves if lexical else tag == tree.tags[i])
            ]
        for node in found:
            found += [(p, (node,)) for p in "AB" if (p, *chain_from(node)) in chains][: 5000 - len(found)]
        return found

    roots, length = {one[0] for one in bank}, len(tree.words)
    whole = [(root, (node,)) for root in roots for node in over(0, length) if (root, node[0]) in known]
    return {parse_tree(text(node)): node for node in [*whole, *branching(0, length, roots)]}


def random_bank(seed, roots=("ROOT",), count=8):
    chance = random.Random(seed)
    nodes = [random_node(chance, chance.randint(1, 3)) for _ in range(count)]
    return [(chance.choice(roots), n[1] if chance.random() < 0.3 and not is_leaf(n) else (n,)) for n in nodes]


def train(bank, **options):
    trees = [parse_tree(text(node)) for node in bank]
    return trees, svmstruct.learn([(tree.sentence, tree) for tree in trees], "pcfg", **options)
